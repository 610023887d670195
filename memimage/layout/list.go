package layout

import (
	"slices"

	"github.com/lodger-forensics/lodger/memimage"
)

// List is what a walk of a circular doubly linked list found.
type List struct {
	Items []memimage.Addr // the structures, in list order
	// Whole says that the walk came back to the head, and that every link pointed back.
	Whole bool
	// Covered says that the two walks met, so that damage has hidden no item.
	Covered bool
	// Forward counts the items that the forward walk reached.
	Forward int
	// Visited counts the links that the longer walk followed.
	Visited int
}

// List walks the list at head, whose items are linked through the field link.
// If the forward walk meets damage, a backward walk adds what it missed. An item
// that is not plausible is left out, and a walk goes past it only if its link
// points back. Each walk visits at most limit items.
func (s *Space) List(head memimage.Addr, link Field, limit int, plausible func(memimage.Addr) bool) List {
	walk := func(direction uint64, known map[memimage.Addr]bool) (items []memimage.Addr, seen map[memimage.Addr]bool, whole bool) {
		seen, whole = map[memimage.Addr]bool{}, true
		for from := head; len(seen) < limit; {
			node := s.Follow(from, s.Word(direction))
			if node == 0 || seen[node] {
				break
			}
			linked := s.Follow(node, s.Word(1-direction)) == from
			if node == head {
				return items, seen, whole && linked
			}
			good := known[node] || plausible(Outer(node, link))
			if !good && !linked {
				break
			}
			if good && !known[node] {
				items = append(items, Outer(node, link))
			}
			seen[node], from, whole = true, node, whole && good && linked
		}
		return items, seen, false
	}
	items, seen, whole := walk(0, nil)
	list := List{Items: items, Whole: whole, Covered: whole, Forward: len(items), Visited: len(seen)}
	if !whole {
		backward, reached, _ := walk(1, seen)
		slices.Reverse(backward)
		list.Items, list.Visited = append(list.Items, backward...), max(len(seen), len(reached))
		// They meet at the last item that the forward walk found, or at the head if it found none.
		if list.Covered = len(items) > 0 && reached[items[len(items)-1].Add(link.Offset)]; len(items) == 0 && len(backward) > 0 {
			list.Covered = s.Follow(backward[0].Add(link.Offset), s.Word(1)) == head
		}
	}
	return list
}

// Collected is a List with what was read of each of its items.
type Collected[T any] struct {
	List
	Values []*T
}

// Collect is List for items that are plausible if read returns one.
func Collect[T any](s *Space, head memimage.Addr, link Field, limit int, read func(memimage.Addr) *T) Collected[T] {
	found := map[memimage.Addr]*T{}
	list := s.List(head, link, limit, func(addr memimage.Addr) bool {
		found[addr] = read(addr)
		return found[addr] != nil
	})
	values := make([]*T, len(list.Items))
	for i, addr := range list.Items {
		values[i] = found[addr]
	}
	return Collected[T]{list, values}
}
