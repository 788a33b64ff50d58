package program

import (
	"fmt"
	"go/types"
	"hash/crc32"
	"path"
	"regexp"
	"strings"

	"github.com/manymodes/manymodes/internal/cell/keep"
)

// A spelling is a type or an expression in which packages go by their paths, so that it means the
// same in every program: []*gonum.org/v1/gonum/mat.Dense, or main.Point.

func spell(t types.Type) string { return types.TypeString(t, (*types.Package).Path) }

var qualified = keep.Qualified()

func requalify(spelling string, replace func(path, name string) string) string {
	return qualified.ReplaceAllStringFunc(spelling, func(match string) string {
		if parts := qualified.FindStringSubmatch(match); parts[1] != "" {
			return replace(parts[1], parts[2])
		}
		return match
	})
}

// Short writes a spelling as a user would.
func Short(spelling string) string {
	return requalify(spelling, func(path, name string) string { return strings.TrimPrefix(baseName(path)+"."+name, "main.") })
}

var notInNames = regexp.MustCompile(`/v[0-9]+$|[^\pL\pN_/]`)

func baseName(importPath string) string {
	return path.Base(notInNames.ReplaceAllString(importPath, ""))
}

// aliasOf is a name for a package that nothing in a cell will hide.
func aliasOf(path string) string {
	return fmt.Sprintf("_%s_%04x", baseName(path), uint16(crc32.ChecksumIEEE([]byte(path))))
}

// An importSet maps the names by which a program knows packages to their paths.
type importSet map[string]string

// code turns a spelling into Go, and imports what that needs.
func (imports importSet) code(spelling string) string {
	return requalify(spelling, func(path, name string) string {
		if path == "main" {
			return name
		}
		imports[aliasOf(path)] = path
		return aliasOf(path) + "." + name
	})
}

// notebookNames lists the names of package main in spellings.
func notebookNames(spellings ...string) (names []string) {
	for _, parts := range qualified.FindAllStringSubmatch(strings.Join(spellings, " "), -1) {
		if parts[1] == "main" {
			names = append(names, parts[2])
		}
	}
	return names
}

// writable reports whether a cell may name all that a spelling takes from libraries.
var writable = keep.Writable
