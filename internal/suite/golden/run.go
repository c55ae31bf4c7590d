package golden

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/mcpaudit/mcp-audit/internal/check"
	"github.com/mcpaudit/mcp-audit/internal/plain"
	"github.com/mcpaudit/mcp-audit/internal/report"
	"github.com/mcpaudit/mcp-audit/internal/textfile"
)

// A Run compares inputs with their golden files, or rewrites those.
type Run struct {
	Checker *check.Checker
	Report  *report.Writer
	Update  bool
	Explain bool
	// Observe is shown each case that has a verdict.
	Observe func(*check.Case)

	Tally
	err error // the report's first
}

// A Tally counts what a run found.
type Tally struct {
	Cases, Passed int
	Mismatches    int
	Updated       int // files
	// Problems kept a file from being compared or written.
	Problems int
}

// Test runs the tests. An error is the report's.
func (r *Run) Test(tests []Test) error {
	for _, test := range tests {
		r.test(test)
	}
	return r.err
}

// Orphans reports or removes golden files whose input is gone, unless the run so
// far suggests that it was given the wrong inputs.
func (r *Run) Orphans(names []string) error {
	if r.Problems == 0 && r.Cases > 0 {
		for _, name := range names {
			r.orphan(name)
		}
	}
	return r.err
}

func (r *Run) add(result report.Result) {
	if r.err == nil {
		r.err = r.Report.Add(result)
	}
}

func (r *Run) problem(file string, err error) {
	r.Problems++
	r.add(&report.Problem{File: file, Message: textfile.Cause(err).Error()})
}

func (r *Run) test(t Test) {
	got, complete := r.judge(t)
	if !complete {
		return
	}
	r.Cases += len(got)
	want, err := read(t.Golden)
	switch missing := errors.Is(err, fs.ErrNotExist); {
	case missing && got == nil:
	case missing && r.Update:
		r.write(t, got)
	case missing:
		r.Mismatches++
		r.add(fileResult(report.Fail, "MISSING", t, "there is no "+t.Golden+"; --update writes it"))
	case err != nil:
		r.problem(t.Golden, err)
	case !r.compare(t, want, got) && r.Update:
		r.write(t, got)
	}
}

// judge returns the lines that the input calls for, unless it cannot be read to its end.
func (r *Run) judge(t Test) (lines []line, complete bool) {
	complete = true
	for c := range r.Checker.Cases(t.Input) {
		switch {
		case c.Skipped():
		case c.Fault != nil && c.Fault.WholeFile:
			if complete = false; !c.Repeated {
				r.Problems++
				r.add(c.Report(false))
			}
		default:
			if lines = append(lines, lineOf(c)); c.Fault == nil {
				r.Observe(c)
			}
		}
	}
	return lines, complete
}

// compare reports each call, and whether all are as expected.
func (r *Run) compare(t Test, want, got []line) bool {
	level, differences := report.Fail, 0
	if r.Update {
		level = report.Note
	}
	matches, inOrder := align(want, got)
	for _, m := range matches {
		if m.same() {
			r.Passed++
			r.add(r.callResult(report.Pass, t, m))
		} else {
			differences++
			r.add(r.callResult(level, t, m))
		}
	}
	if !inOrder && differences == 0 {
		differences++
		r.add(fileResult(level, "MISMATCH", t, "the calls are not in the order of "+t.Golden))
	}
	if !r.Update {
		r.Mismatches += differences
	}
	return differences == 0
}

func (r *Run) write(t Test, lines []line) {
	err := os.MkdirAll(filepath.Dir(t.Golden), 0o777)
	if err == nil {
		err = textfile.Write(t.Golden, format(lines))
	}
	if err != nil {
		r.problem(t.Golden, err)
		return
	}
	r.Updated++
	message := "wrote " + plain.Count(len(lines), "verdict")
	// A call that was never audited must not become the expected state unseen.
	if faulty := slices.DeleteFunc(slices.Clone(lines), func(l line) bool { return l.of.Fault == nil }); len(faulty) > 0 {
		message += fmt.Sprintf(", %d of them INVALID (line %d: %s)", len(faulty), faulty[0].of.Line, faulty[0].of.Fault.Message)
	}
	r.add(fileResult(report.Note, "UPDATED", Test{Golden: t.Golden}, message))
}

func (r *Run) orphan(name string) {
	if !r.Update {
		r.Mismatches++
		r.add(fileResult(report.Fail, "ORPHANED", Test{Golden: name}, "its input is gone; --update removes it"))
	} else if err := os.Remove(name); err != nil {
		r.problem(name, err)
	} else {
		r.Updated++
		r.add(fileResult(report.Note, "UPDATED", Test{Golden: name}, "removed, as its input is gone"))
	}
}

// Summary words the tally.
func (r *Run) Summary() report.Summary {
	outcome := fmt.Sprintf("%d as expected, %d mismatched", r.Passed, r.Mismatches)
	if r.Update {
		outcome = plain.Count(r.Updated, "golden file") + " updated"
	}
	s := report.Summary{Lines: []string{plain.Count(r.Cases, "case") + ": " + outcome}}
	if r.Problems > 0 {
		s.Lines[0] += "; " + plain.Count(r.Problems, "problem") + " left files untested"
	}
	names, values := []string{"cases", "passed", "mismatches", "updated", "invalid"}, []int{r.Cases, r.Passed, r.Mismatches, r.Updated, r.Problems}
	for i, name := range names {
		s.Counts = append(s.Counts, report.Count{Name: name, Value: float64(values[i])})
	}
	return s
}
