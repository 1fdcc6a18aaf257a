package atomicfile

import (
	"io"
	"os"
)

// writeBackBytes go to the disk together.
const writeBackBytes = 8 << 20

// WriteBack returns a writer to an empty file that sends its bytes on to the disk as they
// come, so that little is left for a sync to wait for.
func WriteBack(file *os.File) io.Writer { return &writeBack{file: file} }

type writeBack struct {
	file *os.File
	// Of the written bytes, the first sent are on their way to the disk.
	written, sent int64
}

func (w *writeBack) Write(p []byte) (int, error) {
	n, err := w.file.Write(p)
	w.written += int64(n)
	if due := w.written - w.written%writeBackBytes; due > w.sent {
		startWriteBack(w.file, w.sent, due-w.sent)
		w.sent = due
	}
	return n, err
}
