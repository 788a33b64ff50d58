// Package e2e tests the command as a user meets it: the built binary, the real kernel, and a real
// browser. The tests install nothing. They need `manymodes setup` first, and are skipped by -short.
package e2e
