package main

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"os/exec"
	"syscall"
	"time"
)

// environment is the name of the lab's cluster.
const environment = "lab"

// operate prepares a spraycan command in the gap, where the only binary is the one from the bundle.
func (l *lab) operate(args ...string) *exec.Cmd {
	return l.command(l.path("carried", "spraycan"), args...)
}

// install makes a new site from the bundle alone.
func (l *lab) install() error {
	return steps(
		func() error { return os.RemoveAll(l.path("site")) },
		func() error { return emptyDir(l.path("carried")) },
		func() error {
			return l.run("tar", "xf", l.path("work", "lab.tar"), "-C", l.path("carried"), "spraycan")
		},
		l.installBundle,
		l.serve,
	)
}

// installBundle starts no service, as the gap is a namespace with no systemd.
func (l *lab) installBundle() error {
	return finish(l.operate("install", l.path("work", "lab.tar"), "--pub", l.path("work", "spraycan.pub"), "--address", siteAddress, "--no-start"))
}

// serve starts the site's server, unless it runs.
func (l *lab) serve() error {
	if l.server != nil {
		return nil
	}
	log, err := os.OpenFile(l.path("logs", "serve.log"), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o644)
	if err != nil {
		return err
	}
	defer log.Close()
	l.server = l.operate("serve", "--listen", siteAddress)
	l.server.Stdout, l.server.Stderr = log, log
	if err := l.server.Start(); err != nil {
		return err
	}
	return eventually(time.Minute, func() error {
		connection, err := net.Dial("tcp", siteAddress)
		if err != nil {
			return err
		}
		return connection.Close()
	})
}

func (l *lab) stopServing() error {
	server := l.server
	l.server = nil
	return steps(func() error { return server.Process.Signal(syscall.SIGTERM) }, server.Wait)
}

// missesSince returns the refs of the misses that `status` lists, and that are as late as since.
func (l *lab) missesSince(since time.Time) ([]string, error) {
	out, err := output(l.operate("status", "--json"))
	if err != nil {
		return nil, err
	}
	var status struct {
		Misses *[]struct {
			Ref  string
			Last time.Time
		}
	}
	if err := json.Unmarshal([]byte(out), &status); err != nil {
		return nil, err
	}
	if status.Misses == nil {
		return nil, fmt.Errorf("status has no list of misses: %s", out)
	}
	var refs []string
	for _, miss := range *status.Misses {
		if !miss.Last.Before(since) {
			refs = append(refs, miss.Ref)
		}
	}
	return refs, nil
}

// checkSelfContained fails if the site has lacked anything since a time, or anything tried to leave.
func (l *lab) checkSelfContained(since time.Time) error {
	misses, err := l.missesSince(since)
	if err != nil {
		return err
	}
	if len(misses) > 0 {
		return fmt.Errorf("the site has recorded misses: %v", misses)
	}
	l.held("the site has recorded no miss")
	return l.checkNothingLeft()
}
