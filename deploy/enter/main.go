//go:build linux

// Command enter starts a program in a container of compose.yaml.
//
//	enter [PROGRAM ARGUMENT…]
//
// As root, it reads the token that the containers share. It then becomes the owner of /work, so that results
// belong to the user whether or not Docker is rootless, and runs the program there. With no program it runs the
// experiment that MEANFIELD_EXPERIMENT names.
package main

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path"
	"strings"
	"syscall"

	"github.com/meanfield/meanfield/internal/cluster/secure"
)

const (
	workFolder = "/work"
	nobody     = 65532 // the image's user, for a container that has no workFolder
)

func main() {
	command := os.Args[1:]
	if len(command) == 0 {
		command = runCommand(os.Getenv("MEANFIELD_EXPERIMENT"))
	}
	fmt.Fprintln(os.Stderr, "enter:", enter(command))
	os.Exit(1)
}

// runCommand takes a file in workFolder, or the name of an example. Each experiment gets a folder of its own.
func runCommand(file string) []string {
	if !strings.ContainsAny(file, "./") {
		file = path.Join("examples", file+".toml")
	}
	name := strings.TrimSuffix(path.Base(file), path.Ext(file))
	return []string{"coordinator", "run", "--out", path.Join("results", name), "--listen", ":7070", "--", file}
}

// enter returns only with an error.
func enter(command []string) error {
	token, err := secure.Token()
	if err != nil {
		return err
	}
	program, err := exec.LookPath(command[0])
	if err != nil {
		return err
	}
	if err := errors.Join(os.Setenv(secure.TokenVariable, token), leaveRoot()); err != nil {
		return err
	}
	return syscall.Exec(program, command, os.Environ())
}

func leaveRoot() error {
	var folder syscall.Stat_t
	err := syscall.Stat(workFolder, &folder)
	if errors.Is(err, fs.ErrNotExist) {
		return become(nobody, nobody)
	}
	if err != nil {
		return err
	}
	return errors.Join(become(int(folder.Uid), int(folder.Gid)), os.Chdir(workFolder))
}

func become(user, group int) error {
	return errors.Join(syscall.Setgroups(nil), syscall.Setgid(group), syscall.Setuid(user))
}
