// Package central has only tests. They train for as long as the quick scale does, which the smoke runs
// of the notebooks do not, and fail if one of the course's central results is lost.
package central
