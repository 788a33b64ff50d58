// Package flat reads named state back from the flat lists that compiled programs and files hold.
package flat

// A List hands out its items in order.
type List[T any] []T

// Next removes the first item, and returns it.
func (l *List[T]) Next() T { return l.Take(1)[0] }

// NextIf is Next for an item that may be absent, and is then zero.
func (l *List[T]) NextIf(present bool) (item T) {
	if present {
		item = l.Next()
	}
	return item
}

// Take removes the first count items, and returns them.
func (l *List[T]) Take(count int) []T {
	taken := (*l)[:count:count]
	*l = (*l)[count:]
	return taken
}
