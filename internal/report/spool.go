package report

import (
	"fmt"
	"io"
	"os"
)

const spoolMemory = 1 << 20

// A spool holds the body of a report whose head needs the totals. What
// outgrows spoolMemory goes to a temporary file.
type spool struct {
	file *os.File
	tail []byte
}

func (s *spool) add(text []byte) (err error) {
	if s.tail = append(s.tail, text...); len(s.tail) < spoolMemory {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "mcp-audit-report-"); err != nil {
			return fmt.Errorf("spooling the report: %w", err)
		}
		// Where the OS allows it, nothing is left behind even after a kill.
		_ = os.Remove(s.file.Name())
	}
	if _, err := s.file.Write(s.tail); err != nil {
		return fmt.Errorf("spooling the report: %w", err)
	}
	s.tail = s.tail[:0]
	return nil
}

func (s *spool) empty() bool { return s.file == nil && len(s.tail) == 0 }

func (s *spool) copyTo(out io.Writer) error {
	if s.file != nil {
		if _, err := s.file.Seek(0, io.SeekStart); err != nil {
			return err
		}
		if _, err := io.Copy(out, s.file); err != nil {
			return err
		}
	}
	_, err := out.Write(s.tail)
	return err
}

func (s *spool) discard() {
	if s.file != nil {
		s.file.Close()
		_ = os.Remove(s.file.Name())
	}
	*s = spool{}
}
