// Demo runs spraycan's main job on loopback, against a simulated upstream and a miniature kubespray.
package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"strings"

	"github.com/spraycan/spraycan/test/mini"
	"github.com/spraycan/spraycan/test/upstream"
)

const spec = `name: demo
kubespray: {source: kubespray}
inventories: [hosts.ini]
nodes: [{arch: amd64}, {arch: arm64}]
controller: false
`

const opening = `This demo is simulated: a miniature tree stands in for kubespray, and a server on loopback for
the internet, with made-up files and images. The spraycan commands are the real ones.`

const closing = `
That was simulated. For the real thing, on a connected host:

  bin/spraycan init --kubespray v2.31.0 -i path/to/inventory --os ubuntu-24.04
  bin/spraycan keygen
  bin/spraycan build --key spraycan.key -o prod.tar`

type demo struct {
	ctx         context.Context
	binary, dir string
}

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) != 2 {
		return errors.New("usage: demo PATH-OF-SPRAYCAN")
	}
	binary, err := filepath.Abs(os.Args[1])
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "spraycan-demo-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(dir)
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()

	fmt.Println(opening)
	d := &demo{ctx, binary, dir}
	if err := d.connectedSide(); err != nil {
		return err
	}
	if err := d.insideTheGap(); err != nil {
		return err
	}
	fmt.Println(closing)
	return nil
}

func (d *demo) connectedSide() error {
	up := upstream.Start()
	defer up.Close()
	if err := mini.Write(filepath.Join(d.dir, "kubespray"), up); err != nil {
		return err
	}
	for name, content := range map[string]string{"hosts.ini": mini.Inventory, "spraycan.yaml": spec + "site: {arch: " + runtime.GOARCH + "}\n" + up.Spec()} {
		if err := os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	fmt.Println("\n== On the connected host")
	return d.run("keygen", "plan", "build --key spraycan.key -o demo.tar --cache cache")
}

func (d *demo) insideTheGap() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	listener.Close()

	fmt.Println("\n== Inside the gap: the upstream is gone")
	if err := d.run("verify demo.tar --pub spraycan.pub", "install demo.tar --pub spraycan.pub --no-start --address "+address); err != nil {
		return err
	}
	server := d.command("serve --listen " + address)
	if err := server.Start(); err != nil {
		return err
	}
	defer func() { _ = errors.Join(server.Process.Signal(os.Interrupt), server.Wait()) }()
	node, err := newNode(d.ctx, address, filepath.Join(d.dir, "site", "ca.crt"))
	if err != nil {
		return err
	}
	if err := d.run("overrides -i hosts.ini"); err != nil {
		return err
	}
	fmt.Println("\n== As a node, over TLS")
	if err := node.download(); err != nil {
		return err
	}
	return d.run("status")
}

func (d *demo) run(lines ...string) error {
	for _, line := range lines {
		if err := d.command(line).Run(); err != nil {
			return fmt.Errorf("spraycan %s: %w", line, err)
		}
	}
	return nil
}

func (d *demo) command(line string) *exec.Cmd {
	fmt.Println("\n$ spraycan", line)
	command := exec.CommandContext(d.ctx, d.binary, strings.Fields(line)...)
	command.Dir, command.Stdout, command.Stderr = d.dir, os.Stdout, os.Stderr
	command.Env = append(os.Environ(), "SPRAYCAN_SITE=site", "DOCKER_CONFIG="+d.dir, "HOME="+d.dir, "XDG_CACHE_HOME="+d.dir)
	return command
}
