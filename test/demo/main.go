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
vars: {kube_version: %s}
site: {arch: %s}
controller: false
`

const opening = `This demo is simulated: a miniature tree stands in for kubespray, and a server on loopback for
the internet, with made-up files and images. The spraycan commands are the real ones.`

const closing = `
That was simulated. For the real thing, on a connected host:

  %[1]s init --kubespray v2.31.0 -i path/to/inventory --os ubuntu-24.04
  %[1]s keygen
  %[1]s build --key spraycan.key -o prod.tar
`

type demo struct {
	ctx         context.Context
	binary, dir string
	up          *upstream.Server
	server      *exec.Cmd
	node        *node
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

	d := &demo{ctx: ctx, binary: binary, dir: dir, up: upstream.Start()}
	defer d.up.Close()
	defer d.stopServer()

	fmt.Println(opening)
	for _, step := range []func() error{d.firstBuild, d.offline(d.firstInstall), d.secondBuild, d.offline(d.secondInstall)} {
		if err := step(); err != nil {
			return err
		}
	}
	fmt.Printf(closing, os.Args[1])
	return nil
}

func (d *demo) firstBuild() error {
	if err := mini.Write(filepath.Join(d.dir, "kubespray"), d.up); err != nil {
		return err
	}
	files := map[string]string{"hosts.ini": mini.Inventory, "spraycan.yaml": fmt.Sprintf(spec, mini.Older, runtime.GOARCH) + d.up.Spec()}
	for name, content := range files {
		if err := os.WriteFile(filepath.Join(d.dir, name), []byte(content), 0o644); err != nil {
			return err
		}
	}
	fmt.Println("\n== On the connected host")
	return d.run("keygen", "plan", "build --key spraycan.key -o demo.tar")
}

func (d *demo) firstInstall() error {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return err
	}
	address := listener.Addr().String()
	listener.Close()

	fmt.Println("\n== Inside the gap")
	if err := d.run("verify demo.tar --pub spraycan.pub", "install demo.tar --pub spraycan.pub --no-start --address "+address); err != nil {
		return err
	}
	server := d.command("serve --listen " + address)
	if err := server.Start(); err != nil {
		return err
	}
	d.server = server
	if d.node, err = newNode(d.ctx, address, filepath.Join(d.dir, "site", "ca.crt")); err != nil {
		return err
	}
	if err := d.run("overrides -i hosts.ini"); err != nil {
		return err
	}
	fmt.Println("\n== As a node, over TLS")
	if err := errors.Join(d.node.download(mini.Older), d.node.miss()); err != nil {
		return err
	}
	return d.run("status")
}

func (d *demo) secondBuild() error {
	fmt.Println("\n== A second trip, for a newer Kubernetes. On the connected host")
	return d.run("refresh --set kube_version="+mini.Newer, "build --key spraycan.key -o update.tar --since demo.tar")
}

func (d *demo) secondInstall() error {
	fmt.Println("\n== Inside the gap, while the site serves")
	if err := d.run("install update.tar --no-start"); err != nil {
		return err
	}
	fmt.Println("\n== As a node: the new version, and still the old one")
	return errors.Join(d.node.await("/bundles/demo/2"+kubeletPath(mini.Newer)), d.node.download(mini.Newer), d.node.download(mini.Older))
}

// offline makes a step fail if anything in it asks the upstream.
func (d *demo) offline(step func() error) func() error {
	return func() error {
		d.up.TakeRequests()
		err := step()
		if requests := d.up.TakeRequests(); len(requests) > 0 {
			return errors.Join(err, fmt.Errorf("inside the gap, the upstream was asked for %s", requests[0]))
		}
		return err
	}
}

func (d *demo) stopServer() {
	if d.server != nil {
		_ = errors.Join(d.server.Process.Signal(os.Interrupt), d.server.Wait())
	}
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
	command.Env = append(os.Environ(), "SPRAYCAN_SITE=site", "DOCKER_CONFIG="+d.dir, "HOME="+d.dir, "XDG_CACHE_HOME="+filepath.Join(d.dir, "cache"))
	// With a closed port for a proxy, nothing leaves the machine.
	command.Env = append(command.Env, "HTTP_PROXY=http://127.0.0.1:1", "HTTPS_PROXY=http://127.0.0.1:1", "NO_PROXY=127.0.0.1")
	return command
}
