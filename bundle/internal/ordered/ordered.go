// Package ordered runs jobs on every core, and gives their results in the order of the jobs.
package ordered

import "runtime"

// maxWorkers bounds memory, as a job holds some 20 MiB.
const maxWorkers = 8

// Queue is for one goroutine. The zero value is empty. A job must end by itself, so a Queue may be dropped.
type Queue[T any] struct{ jobs []chan result[T] }

type result[T any] struct {
	value T
	err   error
}

// Len is the number of results that were not taken yet.
func (q *Queue[T]) Len() int { return len(q.jobs) }

// Full reports whether a result should be taken before the next job starts. One job more than there are
// cores keeps them busy while the caller waits for the first.
func (q *Queue[T]) Full() bool { return len(q.jobs) > min(runtime.GOMAXPROCS(0), maxWorkers) }

// Start runs a job.
func (q *Queue[T]) Start(job func() (T, error)) {
	done := make(chan result[T], 1)
	q.jobs = append(q.jobs, done)
	go func() {
		value, err := job()
		done <- result[T]{value, err}
	}()
}

// Take waits for the result of the earliest job.
func (q *Queue[T]) Take() (T, error) {
	first := <-q.jobs[0]
	q.jobs = q.jobs[1:]
	return first.value, first.err
}

// Run calls produce, which starts jobs, and passes their results to consume. Both run on the caller's goroutine.
func Run[T any](produce func(start func(job func() (T, error)) error) error, consume func(T) error) error {
	var q Queue[T]
	consumeOne := func() error {
		value, err := q.Take()
		if err != nil {
			return err
		}
		return consume(value)
	}
	err := produce(func(job func() (T, error)) error {
		q.Start(job)
		if q.Full() {
			return consumeOne()
		}
		return nil
	})
	for err == nil && q.Len() > 0 {
		err = consumeOne()
	}
	for q.Len() > 0 {
		_, _ = q.Take() // The first error is the one that counts.
	}
	return err
}
