package cli

import (
	"archive/zip"
	"bytes"
	"io"
	"os"
	"path"

	"github.com/rogpeppe/go-internal/testscript"
)

// zip-one ARCHIVE FILE writes a zip that holds the file.
func scriptZipOne(ts *testscript.TestScript, _ bool, args []string) {
	var data bytes.Buffer
	archive := zip.NewWriter(&data)
	member, err := archive.Create(path.Base(args[1]))
	ts.Check(err)
	_, err = io.WriteString(member, ts.ReadFile(args[1]))
	ts.Check(err)
	ts.Check(archive.Close())
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), data.Bytes(), 0o600))
}
