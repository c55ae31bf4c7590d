// Package ordered runs work on every core and hands on the results in the
// order of the work, with only a bounded amount under way.
package ordered

import (
	"iter"
	"runtime"
	"sync"
)

// Map yields f(job) for each of jobs, in order. It draws the jobs in a goroutine
// of its own, which outlives a loop that stops early only until the next job.
// No call of f does.
func Map[Job, Result any](jobs iter.Seq[Job], f func(Job) Result) iter.Seq[Result] {
	type task struct {
		job    Job
		result chan Result
	}
	return func(yield func(Result) bool) {
		workers := runtime.GOMAXPROCS(0)
		tasks := make(chan task, 2*workers)
		results := make(chan chan Result, 2*workers)
		stop := make(chan struct{})
		var running sync.WaitGroup
		defer running.Wait()
		defer close(stop)

		go func() {
			defer close(results)
			for job := range jobs {
				t := task{job, make(chan Result, 1)}
				if !send(results, t.result, stop) || !send(tasks, t, stop) {
					return
				}
			}
		}()
		for range workers {
			running.Go(func() {
				for {
					select {
					case t := <-tasks:
						t.result <- f(t.job)
					case <-stop:
						return
					}
				}
			})
		}
		for result := range results {
			if !yield(<-result) {
				return
			}
		}
	}
}

func send[T any](to chan<- T, v T, stop <-chan struct{}) bool {
	select {
	case to <- v:
		return true
	case <-stop:
		return false
	}
}
