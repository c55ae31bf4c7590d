package input

import (
	"errors"
	"io"
	"iter"

	"github.com/mcpaudit/mcp-audit/internal/jsonstream"
	"github.com/mcpaudit/mcp-audit/internal/jsontree"
)

// A batch is full at either of these: enough to make handing it over cheap,
// and little enough to stay in a core's cache.
const (
	batchDocuments = 512
	batchBytes     = 128 << 10
)

// A document is one top-level value of a file.
type document struct {
	jsonstream.Document
	value jsontree.Value
	err   error
}

func (d *document) parse() {
	if !d.value.Exists() && d.err == nil {
		d.value, d.err = d.Parse()
	}
}

func (d *document) place() Place { return Place{d.Line, d.Column} }

// A batch is documents that follow each other in a file.
type batch struct {
	shape     *shape // nil while no document has shown it
	documents []document
	bytes     int
	items     []Item // what follows the documents and needs no more reading
}

func (b batch) weight() int { return b.bytes / batchBytes }

// batches cuts a stream into batches and detects its shape, which is that of
// the first document that has one.
func batches(r io.Reader) iter.Seq[batch] {
	return func(yield func(batch) bool) {
		scanner := jsonstream.NewScanner(r)
		var b batch
		for {
			next, err := scanner.Next()
			if err != nil {
				if !errors.Is(err, io.EOF) {
					b.items = []Item{unreadable(err)}
				}
				yield(b)
				return
			}
			d := document{Document: next}
			if b.shape == nil {
				if d.parse(); cannotBeAudited(d) != "" {
					b.items = []Item{fileFault(d.place(), cannotBeAudited(d))}
					yield(b)
					return
				}
				b.shape = detect(d.value)
			}
			b.documents, b.bytes = append(b.documents, d), b.bytes+len(d.Text)
			// A pipe that falls silent gets the verdicts on what it has sent.
			if len(b.documents) == batchDocuments || b.bytes >= batchBytes || b.shape != nil && scanner.Drained() {
				if !yield(b) {
					return
				}
				b = batch{shape: b.shape, documents: make([]document, 0, min(len(b.documents)+8, batchDocuments))}
			}
		}
	}
}
