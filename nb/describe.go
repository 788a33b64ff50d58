package nb

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"gonum.org/v1/gonum/mat"

	"github.com/manymodes/manymodes/learn"
)

// Limits on what is shown of a value.
const (
	mostElements = 100 // of a slice or a map; a tenth of this within another value
	edgeOfMatrix = 5   // rows and columns at each end; fewer within another value
	deepest      = 4
	widest       = 100 // characters, beyond which the parts of a value take a line each
)

func isNil(item any) bool {
	v := reflect.ValueOf(item)
	return !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil())
}

// describe writes a value for a reader: as fmt does, but shortened, with the names of fields and
// with no addresses.
func describe(item any) string { return describeValue(reflect.ValueOf(item), 0) }

func describeMatrix(m mat.Matrix, edge int) string {
	rows, columns := m.Dims()
	if rows == 0 || columns == 0 {
		return "an empty matrix"
	}
	text := fmt.Sprintf("%.4g", mat.Formatted(m, mat.Excerpt(edge), mat.Squeeze()))
	if heading, rest, _ := strings.Cut(text, "\n"); strings.HasPrefix(heading, "Dims(") {
		return fmt.Sprintf("%d×%d matrix\n%s", rows, columns, rest)
	}
	return text
}

func describeValue(v reflect.Value, depth int) string {
	if !v.IsValid() || (v.Kind() == reflect.Pointer && v.IsNil()) {
		return "<nil>"
	}
	if v.Kind() == reflect.Interface {
		return describeValue(v.Elem(), depth)
	}
	if !v.CanAddr() { // A copy has the methods of a pointer, and its private fields can be read.
		held := reflect.New(v.Type()).Elem()
		held.Set(v)
		v = held
	}
	v = reflect.NewAt(v.Type(), v.Addr().UnsafePointer()).Elem()
	for _, item := range []any{v.Interface(), v.Addr().Interface()} {
		if m, ok := item.(mat.Matrix); ok {
			return describeMatrix(m, edgeOfMatrix-2*min(depth, 1))
		}
	}
	switch item := v.Interface().(type) {
	case learn.Estimate:
		return strings.Join(append([]string{item.String()}, item.Warnings...), "\nWarning: ")
	case error, fmt.Stringer, fmt.Formatter:
		return fmt.Sprint(item)
	}
	switch kind := v.Kind(); {
	case kind == reflect.Func && !v.IsNil(), kind == reflect.Chan && !v.IsNil():
		return v.Type().String()
	case kind != reflect.Pointer && kind != reflect.Struct && kind != reflect.Slice && kind != reflect.Array && kind != reflect.Map:
		return fmt.Sprint(v)
	case depth > deepest:
		return "…"
	case kind == reflect.Pointer && v.Elem().Kind() == reflect.Struct:
		return "&" + describeValue(v.Elem(), depth)
	case kind == reflect.Pointer:
		return "&" + describeValue(v.Elem(), depth+1)
	case kind == reflect.Struct:
		return describeStruct(v, depth)
	}
	return describeElements(v, depth)
}

// describeStruct shows the unexported fields only of the notebook's own types.
func describeStruct(v reflect.Value, depth int) string {
	var parts []string
	for field, value := range v.Fields() {
		if field.IsExported() || field.PkgPath == "main" {
			parts = append(parts, labelled(field.Name+": ", describeValue(value, depth+1)))
		}
	}
	name := ""
	if v.Type().Name() != "" && (depth == 0 || parts == nil) {
		name = strings.TrimPrefix(v.Type().String(), "main.")
	}
	if parts == nil && v.NumField() > 0 {
		parts = []string{"…"}
	}
	return enclose(name+"{", parts, ", ", "}")
}

func describeElements(v reflect.Value, depth int) string {
	most, opening := mostElements, "["
	if depth > 0 {
		most /= 10
	}
	element := func(i int) string { return describeValue(v.Index(i), depth+1) }
	if v.Kind() == reflect.Map {
		keys := v.MapKeys()
		slices.SortFunc(keys, compareKeys)
		opening, element = "map[", func(i int) string {
			return labelled(describeValue(keys[i], depth+1)+":", describeValue(v.MapIndex(keys[i]), depth+1))
		}
	}
	var parts []string
	if v.Len() <= most {
		for i := range v.Len() {
			parts = append(parts, element(i))
		}
		return enclose(opening, parts, " ", "]")
	}
	for i := range min(most/2, 10) {
		parts = append(parts, element(i))
	}
	return enclose(opening, append(parts, "…", element(v.Len()-1)), " ", fmt.Sprintf("] (%d in all)", v.Len()))
}

// labelled starts a matrix on a line of its own, so that its rows stay aligned.
func labelled(label, value string) string {
	if strings.HasPrefix(value, "⎡") {
		return strings.TrimSpace(label) + strings.ReplaceAll("\n"+value, "\n", "\n  ")
	}
	return label + value
}

func compareKeys(a, b reflect.Value) int {
	switch {
	case a.CanInt():
		return cmp.Compare(a.Int(), b.Int())
	case a.CanUint():
		return cmp.Compare(a.Uint(), b.Uint())
	case a.CanFloat():
		return cmp.Compare(a.Float(), b.Float())
	}
	return strings.Compare(fmt.Sprint(a), fmt.Sprint(b))
}

// enclose keeps a list of plain numbers or words on one line, however long.
func enclose(opening string, parts []string, separator, closing string) string {
	line := strings.Join(parts, separator)
	if !strings.Contains(line, "\n") && (len(line) <= widest || !strings.ContainsAny(line, ":[{")) {
		return opening + line + closing
	}
	return opening + strings.ReplaceAll("\n"+strings.Join(parts, "\n"), "\n", "\n  ") + "\n" + closing
}
