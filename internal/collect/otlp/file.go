package otlp

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
)

// IsProto reports whether a file that starts with head is in protobuf, as opposed to text.
func IsProto(head []byte) bool {
	switch {
	case len(head) < 4:
		return false
	case head[0] == 0: // the length of a collector's first batch
		return true
	}
	// An export starts with the byte of a line feed, and soon has bytes that text does not.
	return head[0] == '\n' && bytes.ContainsFunc(head, func(c rune) bool { return c < ' ' && c != '\n' && c != '\r' && c != '\t' })
}

// ReadProto reads one export, or the batches of a collector's file, each after its length.
func ReadProto(in *bufio.Reader, each func(*Span)) error {
	if head, _ := in.Peek(1); len(head) == 0 || head[0] != 0 {
		data, err := readBatch(in)
		if err != nil {
			return err
		}
		return DecodeProto(data, each)
	}
	for n := 1; ; n++ {
		var size uint32
		if err := binary.Read(in, binary.BigEndian, &size); errors.Is(err, io.EOF) {
			return nil
		} else if err != nil {
			return fmt.Errorf("batch %d: %w", n, err)
		}
		data, err := readBatch(io.LimitReader(in, int64(size)))
		if err == nil && len(data) < int(size) {
			err = io.ErrUnexpectedEOF
		}
		if err == nil {
			err = DecodeProto(data, each)
		}
		if err != nil {
			return fmt.Errorf("batch %d: %w", n, err)
		}
	}
}
