// Package manual has only tests. They hold the docs to the code, and the code to the last release's docs.
package manual
