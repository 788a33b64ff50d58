// Package protocol is what a cell, its kernel and the device's process say to each other. The three are
// built from one source, so there are no versions. It is copied into go-xla with the stand-ins, and
// so imports only the standard library.
package protocol

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"
)

// Pair returns two connected sockets. Their calls block a thread, which answers sooner than Go's poller.
func Pair() (a, b *os.File, err error) {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	fds, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err != nil {
		return nil, nil, err
	}
	syscall.CloseOnExec(fds[0])
	syscall.CloseOnExec(fds[1])
	return os.NewFile(uintptr(fds[0]), "socket"), os.NewFile(uintptr(fds[1]), "socket"), nil
}

// HangUp closes a socket, and also wakes whatever is reading it.
func HangUp(socket *os.File) {
	_ = with(socket, func(fd int) error { return syscall.Shutdown(fd, syscall.SHUT_RDWR) }) // It may be closed already.
	Close(socket)
}

// Close closes files in which nothing is buffered.
func Close(files ...*os.File) {
	for _, file := range files {
		_ = file.Close()
	}
}

// with makes a system call on a file, again if a signal interrupts it.
func with(file *os.File, call func(fd int) error) error {
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	closed := raw.Control(func(fd uintptr) {
		for err = call(int(fd)); err == syscall.EINTR; err = call(int(fd)) {
		}
	})
	return errors.Join(closed, err)
}

// Send writes a message as JSON, and with it at most two open files.
func Send(socket *os.File, message any, files ...*os.File) error {
	body, err := json.Marshal(message)
	if err != nil {
		return err
	}
	var rights []byte
	if len(files) > 0 {
		fds := make([]int, len(files))
		for i, file := range files {
			fds[i] = int(file.Fd())
		}
		rights = syscall.UnixRights(fds...)
	}
	if err := with(socket, func(fd int) error { return syscall.Sendmsg(fd, []byte{0}, rights, nil, 0) }); err != nil {
		return err
	}
	_, err = socket.Write(append(binary.LittleEndian.AppendUint64(nil, uint64(len(body))), body...))
	return err
}

// Receive reads what Send wrote.
func Receive(socket *os.File, message any) (files []*os.File, err error) {
	rights, read, size := make([]byte, syscall.CmsgSpace(2*4)), 0, 0
	err = with(socket, func(fd int) (err error) {
		read, size, _, _, err = syscall.Recvmsg(fd, make([]byte, 1), rights, 0)
		return err
	})
	if err == nil && read == 0 {
		err = io.EOF
	}
	if err != nil {
		return nil, err
	}
	controls, _ := syscall.ParseSocketControlMessage(rights[:size]) // The kernel wrote them.
	for _, control := range controls {
		fds, _ := syscall.ParseUnixRights(&control)
		for _, fd := range fds {
			syscall.CloseOnExec(fd)
			files = append(files, os.NewFile(uintptr(fd), "received"))
		}
	}
	body, err := readFrame(socket, nil)
	if err == nil {
		err = json.Unmarshal(body, message)
	}
	if err != nil {
		Close(files...)
		return nil, err
	}
	return files, nil
}

// readFrame reads a length, and then that many bytes, into scratch if they fit.
func readFrame(r io.Reader, scratch []byte) ([]byte, error) {
	var header [8]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return nil, err
	}
	size := binary.LittleEndian.Uint64(header[:])
	if uint64(cap(scratch)) < size {
		scratch = make([]byte, size)
	}
	_, err := io.ReadFull(r, scratch[:size])
	return scratch[:size], err
}
