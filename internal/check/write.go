package check

import (
	"runtime"

	"github.com/mcpaudit/mcp-audit/internal/input"
	"github.com/mcpaudit/mcp-audit/internal/report"
)

// headroom is how much garbage may gather between collections. A stream keeps so
// little alive that the collector would otherwise run all the time, on the cores
// that the calls need. Unlike a GC percentage, it does not grow with a large document.
const headroom = 32 << 20

// Write checks the files and writes the whole report. An error is the report's.
func (c *Checker) Write(w *report.Writer, files []input.File, explain bool) (Tally, error) {
	defer runtime.KeepAlive(make([]byte, headroom)) // never touched, so never resident
	type shown struct {
		*Case
		text report.Rendered
	}
	render := func(k *Case) shown {
		if k.Skipped() || k.Repeated {
			return shown{Case: k}
		}
		return shown{k, w.Render(k.Report(explain))}
	}
	var tally Tally
	for batch := range stream(c, files, render) {
		for _, s := range batch {
			tally.Add(s.Case)
			if err := w.Write(s.text); err != nil {
				return tally, err
			}
		}
		if err := w.Flush(); err != nil {
			return tally, err
		}
	}
	return tally, w.Close(tally.summary())
}
