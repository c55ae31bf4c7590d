package input

import (
	"bufio"
	"io"
	"iter"

	"github.com/mcpaudit/mcp-audit/internal/ordered"
	"github.com/mcpaudit/mcp-audit/internal/textfile"
)

// Map reads a file and yields what a function makes of each item, in order and
// a batch at a time. The items of a file of proposals depend on no other, and go
// to alone, on every core, unless that is nil. All others go to inOrder.
func Map[T any](f File, alone, inOrder func(Item) T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		in, err := f.open()
		if err != nil {
			yield([]T{inOrder(unreadable(err))})
			return
		}
		defer in.Close()
		mapStream(in, alone, inOrder)(yield)
	}
}

func mapStream[T any](in io.Reader, alone, inOrder func(Item) T) iter.Seq[[]T] {
	return func(yield func([]T) bool) {
		text := bufio.NewReader(textfile.Decode(in))
		if startsLog(text) {
			for item := range readLog(text) {
				if !yield([]T{inOrder(item)}) {
					return
				}
			}
			return
		}
		var rest sequence
		for b := range ordered.MapWeighted(batches(text), batch.weight, func(b batch) worked[T] { return work(b, alone) }) {
			if !yield(append(b.results, mapItems(rest.read(b.batch), inOrder)...)) {
				return
			}
		}
		yield(mapItems(rest.release(0), inOrder))
	}
}

// A worked is a batch after all that can be done for it without the ones before.
type worked[T any] struct {
	batch
	results []T
}

func work[T any](b batch, alone func(Item) T) worked[T] {
	switch {
	case b.shape != proposals:
		for i := range b.documents {
			b.documents[i].parse()
		}
		return worked[T]{batch: b}
	case alone == nil:
		b.items, b.documents = append(mapItems(b.documents, readProposal), b.items...), nil
		return worked[T]{batch: b}
	}
	results := mapItems(b.documents, func(d document) T { return alone(readProposal(d)) })
	b.documents = nil
	return worked[T]{b, results}
}

func mapItems[From, To any](items []From, f func(From) To) []To {
	results := make([]To, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}
