//go:build linux

package sandbox

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
)

// Prepare unpacks the tar base below dir, runs a shell script in it, and writes the outcome to result as a tar.
// The script has the host's network and name servers, but not the host's root.
func Prepare(
	ctx context.Context, dir string, base io.Reader, script string, env []string, result, log io.Writer,
) (err error) {
	s, err := takeSlot(dir)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, s.release()) }()
	containerDir, root, err := s.makeContainerDir("prepare", s.rootID(0))
	if err != nil {
		return err
	}
	defer root.Close()
	if err := root.extract(ctx, base); err != nil {
		return err
	}
	resolver := hostFiles("/etc/resolv.conf", "/etc/hosts")
	if err := root.addFiles(resolver); err != nil {
		return err
	}
	c, err := startContainer(containerDir, root.rootID, 0, log)
	if err != nil {
		return err
	}
	if err := c.run(orders{Hostname: "localhost", Args: []string{"/bin/sh", "-c", script}, Env: env}); err != nil {
		return errors.Join(err, c.kill())
	}
	select {
	case <-c.ended:
	case <-ctx.Done():
	}
	failure := c.kill()
	if ctx.Err() != nil {
		return context.Cause(ctx)
	}
	if failure != nil {
		return fmt.Errorf("the script in the root failed: %w", failure)
	}
	return root.pack(result, resolver)
}

// hostFiles returns copies of those files that the host has.
func hostFiles(paths ...string) []File {
	var files []File
	for _, path := range paths {
		if content, err := os.ReadFile(path); err == nil {
			files = append(files, File{Path: path, Content: content})
		}
	}
	return files
}
