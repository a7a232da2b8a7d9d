package main

import (
	"bytes"
	"errors"
	"fmt"
	"net"
	"os"
	"os/user"
	"syscall"
	"time"

	"github.com/spraycan/spraycan/test/flood"
)

const startTimeout = time.Minute

// server prepares a server for an address, and returns its command line.
type server func(address string) ([]string, error)

func (b *bench) site(dir string) server {
	return func(address string) ([]string, error) {
		return []string{b.spraycan, "serve", "--site", dir, "--listen", address}, nil
	}
}

// nginxConfig has the cipher that spraycan picks, which is faster than nginx's own choice.
const nginxConfig = `daemon off; user %s; worker_processes auto; pid nginx.pid;
events { worker_connections 1024; }
http {
  access_log off; sendfile on; tcp_nopush on; keepalive_requests 1000000;
  client_body_temp_path nginx; proxy_temp_path nginx; fastcgi_temp_path nginx; uwsgi_temp_path nginx; scgi_temp_path nginx;
  ssl_protocols TLSv1.3; ssl_conf_command Ciphersuites TLS_AES_128_GCM_SHA256;
  server { root %q; listen %s reuseport %s; }
}
`

// nginx serves the files in root. Like registry, it uses TLS if pem names a certificate with its key.
func (b *bench) nginx(root, pem string) server {
	return func(address string) ([]string, error) {
		me, err := user.Current()
		if err != nil {
			return nil, err
		}
		tls := ""
		if pem != "" {
			tls = fmt.Sprintf("ssl; ssl_certificate %q; ssl_certificate_key %[1]q", b.path(pem))
		}
		config := fmt.Appendf(nil, nginxConfig, me.Username, b.path(root), address, tls)
		return []string{"nginx", "-e", "stderr", "-p", b.dir, "-c", "nginx.conf"}, os.WriteFile(b.path("nginx.conf"), config, 0o644)
	}
}

const registryConfig = `version: 0.1
log: {level: error, accesslog: {disabled: true}}
storage: {filesystem: {rootdirectory: %q}, cache: {blobdescriptor: inmemory}}
http: {addr: %q, tls: {certificate: %[3]q, key: %[3]q}}
`

func (b *bench) registry(root, pem string) server {
	return func(address string) ([]string, error) {
		config := fmt.Appendf(nil, registryConfig, b.path(root), address, pem)
		return []string{"docker-registry", "serve", "registry.yml"}, os.WriteFile(b.path("registry.yml"), config, 0o644)
	}
}

// withServer runs a server while use does, and adds its start, CPU time and memory to that sample.
func (b *bench) withServer(prepare server, use func(address string) (sample, error)) (sample, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return sample{}, err
	}
	address := listener.Addr().String()
	argv, err := prepare(address)
	if err := errors.Join(err, listener.Close()); err != nil {
		return sample{}, err
	}
	var out bytes.Buffer
	command, start := b.command(argv...), time.Now()
	command.Stdout, command.Stderr = &out, &out
	if err := command.Start(); err != nil {
		return sample{}, err
	}
	err = b.awaitPort(address)
	own, used := sample{seconds: time.Since(start).Seconds()}, sample{}
	if err == nil {
		used, err = use(address)
	}
	if err == nil {
		own.memory, err = flood.PeakMemory(command.Process.Pid)
	}
	if err == nil {
		own.written, err = flood.BytesWritten(command.Process.Pid)
	}
	_ = command.Process.Signal(syscall.SIGTERM)
	_ = command.Wait() // Some servers end by the signal.
	if err != nil {
		return sample{}, failure(argv, err, out.Bytes())
	}
	own.cpu = cpuOf(command)
	own.written += float64(out.Len())
	return own.then(used), nil
}

func (b *bench) awaitPort(address string) error {
	for start := time.Now(); ; time.Sleep(2 * time.Millisecond) {
		connection, err := net.Dial("tcp", address)
		if err == nil {
			return connection.Close()
		} else if time.Since(start) > startTimeout || b.ctx.Err() != nil {
			return err
		}
	}
}
