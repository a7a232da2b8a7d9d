package ui

import (
	"bytes"
	"fmt"
	"io"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestATaskHasOneLineForAllItsParts(t *testing.T) {
	var out bytes.Buffer
	log := NewLog(&out)
	batch := log.StartBatch("fetching")
	defer batch.End()
	download := func(task *Task, size int, failure error) {
		transfer := log.StartDownload(task.Context(t.Context()), "a blob", int64(size))
		_, err := transfer.Write(make([]byte, size))
		require.NoError(t, err)
		transfer.End(failure)
		task.Done(failure)
	}
	image := batch.Add("an image", 300, 2)
	broken := batch.Add("a broken image", 300, 2)
	cached := batch.Add("a cached file", 400, 1)

	download(image, 100, nil)
	assert.Empty(t, out.String())
	assert.Equal(t, "0/3  100 B of 1000 B  1m30s left", batch.snapshot().describe(10*time.Second))

	download(image, 200, nil)
	download(broken, 500, io.ErrUnexpectedEOF)
	download(broken, 100, nil)
	cached.Done(nil)
	assert.Equal(t, "    300 B  an image\n", out.String())
	assert.Equal(t, "3/3  1000 B of 1000 B", batch.snapshot().describe(time.Minute))
}

func TestTheTimeLeftGoesByTheCountWhereSizesAreUnknown(t *testing.T) {
	batch := NewLog(nil).StartBatch("locking")
	defer batch.End()
	first := batch.Add("first", UnknownSize, 1)
	batch.Add("second", UnknownSize, 1)
	fmt.Fprint(first, "0123456789")
	first.Done(nil)
	assert.Equal(t, "1/2  10 B  5s left", batch.snapshot().describe(5*time.Second))
}

func TestATerminalHasOneBarWhileABatchIsOpen(t *testing.T) {
	log := &Log{out: io.Discard, terminal: true}
	outer := log.StartBatch("planning")
	inner := log.StartBatch("fetching")
	transfer := log.Start("an index", 10)
	assert.Equal(t, 1, log.barCount)
	transfer.End(nil)
	inner.End()
	assert.Equal(t, 1, log.barCount)
	outer.End()
	assert.Zero(t, log.barCount)
}

func TestAQueuedBatchGetsTheBarWhenTheOneBeforeEnds(t *testing.T) {
	log := &Log{out: io.Discard, terminal: true}
	fetching := log.StartBatch("fetching")
	packing := log.QueueBatch("packing")
	assert.Nil(t, packing.bar)
	fetching.End()
	assert.NotNil(t, packing.bar)
	assert.Equal(t, 1, log.barCount)
	packing.End()
	assert.Zero(t, log.barCount)
}

func TestALongBatchReportsOnceAMinuteWithoutATerminal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var out bytes.Buffer
		batch := NewLog(&out).StartBatch("fetching")
		defer batch.End()
		task := batch.Add("an image", 8, 1)
		for range 3 {
			time.Sleep(30 * time.Second)
			fmt.Fprint(task, "ab")
		}
		assert.Equal(t, "fetching 0/1  4 B of 8 B  1m0s left\n", out.String())
	})
}
