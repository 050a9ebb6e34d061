//go:build !linux

package objfile

func preferHugePages([]byte) {}
