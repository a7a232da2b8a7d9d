//go:build !linux

package controller

import "syscall"

func flush(string) error { return syscall.Sync() }
