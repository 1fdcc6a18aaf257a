package dbc

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"sync"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/unspool/unspool/core/fault"
)

const maxFileSize = 64 << 20

// FramesTopic is the name that no message gets.
const FramesTopic = "frames"

// A Database is the messages of one or more files. It never changes, and may be shared.
type Database struct {
	// Messages have distinct keys and names.
	Messages []*Message
	// Doubts are the faults that belong to no message.
	Doubts []string

	// These hold places in Messages, plus one.
	standard [maxStandardID + 1]int32
	extended map[Key]int32
	// groups has the J1939 messages by their keys without a priority.
	groups map[Key]int32
}

// Find returns the place in Messages of the one that describes a frame, or -1.
func (d *Database) Find(key Key) int {
	if i := d.findExactly(key); i >= 0 || key&ExtendedBit == 0 || len(d.groups) == 0 {
		return i
	}
	return int(d.findGroup(key)) - 1
}

func (d *Database) findExactly(key Key) int {
	if key <= maxStandardID {
		return int(d.standard[key]) - 1
	}
	return int(d.extended[key]) - 1
}

type file struct{ name, content string }

// A Loader keeps the last database, since every pass over a log asks for it.
type Loader struct {
	mu    sync.Mutex
	files []file
	last  *Database
}

// Load reads a DBC file, or all in a folder and below it.
func (l *Loader) Load(path string) (*Database, error) {
	files, err := readFiles(path)
	if err != nil {
		return nil, fault.New(fault.InvalidRequest, "cannot read the DBC: %v; give --option dbc a DBC file or a folder of them", err)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.last == nil || !slices.Equal(files, l.files) {
		l.files, l.last = files, merge(files)
	}
	if len(l.last.Messages) == 0 {
		return nil, fault.New(fault.InvalidRequest, "%s defines no CAN message (BO_); give --option dbc a DBC file or a folder of them", path)
	}
	return l.last, nil
}

func readFiles(root string) ([]file, error) {
	info, err := os.Stat(root)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		content, err := readFile(root)
		return []file{{filepath.Base(root), content}}, err
	}
	var files []file
	err = fs.WalkDir(os.DirFS(root), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		hidden := strings.HasPrefix(entry.Name(), ".")
		if hidden && entry.IsDir() {
			return fs.SkipDir
		}
		if hidden || entry.IsDir() || !strings.EqualFold(filepath.Ext(name), ".dbc") {
			return nil
		}
		content, err := readFile(filepath.Join(root, name))
		files = append(files, file{name, content})
		return err
	})
	return files, err
}

func readFile(path string) (string, error) {
	info, err := os.Stat(path)
	if err != nil {
		return "", err
	}
	if !info.Mode().IsRegular() || info.Size() > maxFileSize {
		return "", fmt.Errorf("%s is no regular file of at most %d MiB", path, maxFileSize>>20)
	}
	content, err := os.ReadFile(path)
	return string(content), err
}

// decodeText goes by a byte order mark, and else reads what is not UTF-8 as Vector's tools write it.
func decodeText(content string) string {
	fallback := unicode.UTF8
	if !utf8.ValidString(content) {
		fallback = charmap.Windows1252
	}
	text, _, _ := transform.String(unicode.BOMOverride(fallback.NewDecoder()), content) // They replace what is invalid.
	return text
}

func merge(files []file) *Database {
	d := &Database{extended: map[Key]int32{}, groups: map[Key]int32{}}
	for _, f := range files {
		messages, doubts := parse(f.name, decodeText(f.content))
		d.Doubts = append(d.Doubts, doubts...)
		for _, m := range messages {
			d.add(m)
		}
	}
	names := map[string]int{FramesTopic: 1}
	for i, m := range d.Messages {
		if m.isJ1939() {
			d.groups[m.Key&^priorityBits] = int32(i + 1)
		}
		if name := unique(names, m.Name); name != m.Name {
			m.doubt("has the name of another topic, so its own is %s", name)
			m.Name = name
		}
	}
	return d
}

// add lets the last definition of an identifier count.
func (d *Database) add(m *Message) {
	if i := d.findExactly(m.Key); i >= 0 {
		old := d.Messages[i]
		if old.Name != m.Name || !reflect.DeepEqual(old.Signals, m.Signals) {
			m.doubt("is used in place of %s in %s, which has the same identifier", old.Name, old.file)
			d.Messages[i] = m
		}
		return
	}
	d.Messages = append(d.Messages, m)
	if place := int32(len(d.Messages)); m.Key <= maxStandardID {
		d.standard[m.Key] = place
	} else {
		d.extended[m.Key] = place
	}
}
