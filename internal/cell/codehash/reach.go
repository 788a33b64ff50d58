package codehash

import (
	"go/ast"
	"path/filepath"
	"reflect"
	"strings"

	"github.com/manymodes/manymodes/internal/cell/watch"
	"github.com/manymodes/manymodes/internal/store"
)

// addNode takes in a piece of the user's code, and all that it names, directly or not.
func (d *digest) addNode(p *program, node ast.Node) error {
	if !d.first(node) {
		return nil
	}
	d.add(p.path, p.digestOf(node))
	d.chance.scan(p.fileOf(node), node, nil)
	d.saves = append(d.saves, p.fileOf(node).saves(node)...)
	for _, u := range p.uses(node) {
		d.names[u.name] = true
		if err := d.addUse(p, u); err != nil {
			return err
		}
	}
	return nil
}

func (d *digest) addUse(p *program, u use) error {
	switch {
	case u.pkg != "" && p.assigned[u.pkg+"."+u.name]:
		return hidden("the variable %s.%s, which the program changes", filepath.Base(u.pkg), u.name)
	case u.pkg != "":
		d.names[filepath.Base(u.pkg)] = true
		if watched, value := d.watched(u); watched {
			d.add(u.pkg, u.name, value)
			return nil
		}
		return d.addMember(u.pkg, u.name)
	case u.counts && d.address(p, u.name) == nil: // A count of calls is a side effect, as printing is.
		return nil
	case p.declarations[u.name] != nil:
		return d.addDeclared(p, u.name)
	case !ast.IsExported(u.name) || u.isKey:
		return nil
	}
	for _, pkg := range p.dotImports {
		if err := d.addMember(pkg, u.name); err != nil {
			return err
		}
	}
	return nil
}

// addMember takes in what another package declares under a name.
func (d *digest) addMember(pkg, name string) error {
	switch p, err := d.userPackage(pkg); {
	case err != nil:
		return err
	case p != nil:
		return d.addDeclared(p, name)
	case reachesOutside(pkg, name):
		return hidden("what %s.%s reads or changes", filepath.Base(pkg), name)
	case !isStandard(pkg) && !isKnown(pkg):
		return hidden("the package %s, which may read files", pkg)
	}
	d.chance.member(pkg, name)
	return d.addLibrary(pkg)
}

func (d *digest) addType(pkg, name string) error {
	switch p, err := d.userPackage(pkg); {
	case err != nil:
		return err
	case p != nil:
		return d.addDeclared(p, name)
	case pkg == "os" || strings.HasPrefix(pkg, "os/") || pkg == "net/http":
		return hidden("what is behind an %s.%s", filepath.Base(pkg), name)
	}
	return d.addLibrary(pkg)
}

func (d *digest) addDeclared(p *program, name string) error {
	if p.variables[name] != nil {
		if pointer := d.address(p, name); pointer != nil {
			return d.addValue(p, name, reflect.ValueOf(pointer).Elem())
		}
		if !p.isConstant(name) {
			return hidden("the variable %s, which may have changed", name)
		}
	}
	for _, node := range p.declarations[name] {
		if err := d.addNode(p, node); err != nil {
			return err
		}
	}
	return nil
}

func (d *digest) address(p *program, name string) any {
	if p.path != "main" {
		return nil
	}
	return watch.Address(name)
}

// addValue takes in a variable as it is now, so it does not matter how it came to be so.
func (d *digest) addValue(p *program, name string, v reflect.Value) error {
	if !d.first(p.variables[name].name) {
		return nil
	}
	values := []any{v.Interface()}
	if p.isOnce(name) && !v.IsNil() { // What it returns is shared, and so can be changed like any variable.
		if p.reachesItself(name) {
			return hidden("the variable %s, which may not be ready", name)
		}
		values = nil
		for _, result := range v.Call(nil) {
			values = append(values, result.Interface())
		}
	}
	key, err := store.KeyWith(d, values...)
	if err != nil {
		return hidden("the variable %s (%v)", name, err)
	}
	d.add(name, v.Type().String(), key)
	return nil
}
