// Command compat fails if the Go API or the plugin protocol has changed in a way that breaks
// a program written against a release. It takes the release's commit, and runs in the
// module's root.
package main

import (
	"archive/zip"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log"
	"os"
	"os/exec"
	"slices"
	"strings"
)

func main() {
	log.SetFlags(0)
	if len(os.Args) != 2 {
		log.Fatal("usage: compat COMMIT")
	}
	breaks, err := breaksSince(context.Background(), os.Args[1])
	if err != nil {
		log.Fatal(err)
	}
	if len(breaks) > 0 {
		log.Fatalf("these changes break programs written against %s:\n  %s", os.Args[1], strings.Join(breaks, "\n  "))
	}
	fmt.Println("the Go API and the protocol are compatible with", os.Args[1])
}

func breaksSince(ctx context.Context, revision string) ([]string, error) {
	commit, release, err := filesAt(ctx, revision)
	if err != nil {
		return nil, err
	}
	protocol, err := protocolBreaks(ctx, release, os.DirFS("."))
	if err != nil {
		return nil, err
	}
	before, err := releasedPackages(commit, release)
	if err != nil {
		return nil, fmt.Errorf("the release's API: %w", err)
	}
	now, err := loadPackages(".", 0)
	if err != nil {
		return nil, err
	}
	return append(protocol, apiBreaks(before, now)...), nil
}

// filesAt returns a revision's full hash, and its files.
func filesAt(ctx context.Context, revision string) (commit string, _ fs.FS, _ error) {
	archive, err := exec.CommandContext(ctx, "git", "archive", "--format=zip", "-0", revision+"^{commit}").Output()
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		return "", nil, fmt.Errorf("git cannot give %s (%s); a shallow clone needs `git fetch --unshallow`", revision, bytes.TrimSpace(exit.Stderr))
	} else if err != nil {
		return "", nil, err
	}
	files, err := zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
	if err != nil {
		return "", nil, err
	}
	// A zip reader cannot follow links, and no build needs one.
	files.File = slices.DeleteFunc(files.File, func(f *zip.File) bool { return f.Mode()&fs.ModeSymlink != 0 })
	return files.Comment, files, nil // Git puts the hash there.
}
