package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// GoNB runs the same small program for every Go cell. That program lends the kernel its folder,
// environment and standard input, and lasts while the kernel runs the real one with them. So gonbui
// works as ever, and the kernel still sees the cell's output and its end for itself.

// A session is what GoNB gives a cell.
type session struct {
	Dir   string
	Env   []string
	stdin *os.File
}

// lend is that small program.
func lend(socket string) error {
	conn, err := net.DialUnix("unix", nil, &net.UnixAddr{Name: socket})
	if err != nil {
		return err
	}
	dir, err := os.Getwd()
	if err != nil {
		return err
	}
	if _, _, err := conn.WriteMsgUnix([]byte{0}, syscall.UnixRights(syscall.Stdin), nil); err != nil {
		return err
	}
	if err := json.NewEncoder(conn).Encode(session{Dir: dir, Env: os.Environ()}); err != nil {
		return err
	}
	_, _ = io.Copy(io.Discard, conn) // However the kernel lets go, the loan is over.
	return nil
}

func (e *engine) lendingSocket() string { return e.scratch + "/lend" }

func (e *engine) listenForLenders() error {
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: e.lendingSocket()})
	if err != nil {
		return err
	}
	go func() {
		for conn, err := listener.AcceptUnix(); err == nil; conn, err = listener.AcceptUnix() {
			e.lenders <- conn
		}
	}()
	return nil
}

// A loan is asked for before a cell is built, so that the two take their time together.
type loan struct {
	session
	err           error
	granted, over chan struct{}
	giveBack      context.CancelFunc
}

func (e *engine) borrow(x *execution) *loan {
	held, giveBack := context.WithCancel(e.kernel.life)
	l := &loan{granted: make(chan struct{}), over: make(chan struct{}), giveBack: giveBack}
	previous := x.lastLoan
	x.lastLoan = l
	go func() {
		defer close(l.over)
		if previous != nil {
			<-previous.over
		}
		self, _ := os.Executable() // If it is unknown, the program below fails.
		code := fmt.Sprintf("import \"syscall\"\nfunc main() { panic(syscall.Exec(%q, []string{%[1]q, \"-lend\", %q}, syscall.Environ())) }", self, e.lendingSocket())
		ended := make(chan error, 1)
		go func() { ended <- e.execute(e.kernel.life, x.request, code, x.relay) }()
		select {
		case err := <-ended:
			l.err = fmt.Errorf("GoNB could not start the cell: %w. Restart the kernel", cmp.Or(err, io.EOF))
			close(l.granted)
		case conn := <-e.lenders:
			l.session, l.err = receiveSession(conn)
			close(l.granted)
			<-held.Done()
			_, _ = conn.Close(), l.stdin.Close()
			<-ended
		}
	}()
	return l
}

func receiveSession(conn *net.UnixConn) (s session, err error) {
	control := make([]byte, syscall.CmsgSpace(4))
	_, size, _, _, err := conn.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return s, err
	}
	messages, err := syscall.ParseSocketControlMessage(control[:size])
	if err != nil || len(messages) != 1 {
		return s, errors.Join(errors.New("GoNB's cell sent no standard input"), err)
	}
	fds, err := syscall.ParseUnixRights(&messages[0])
	if err != nil {
		return s, err
	}
	s.stdin = os.NewFile(uintptr(fds[0]), "stdin")
	err = json.NewDecoder(conn).Decode(&s)
	return s, err
}

// wait returns the session.
func (l *loan) wait(ctx context.Context) (session, error) {
	select {
	case <-l.granted:
		return l.session, l.err
	case <-ctx.Done():
		return session{}, ctx.Err()
	}
}

// finish gives the session back, and waits until GoNB has published what the cell sent it.
func (l *loan) finish(ctx context.Context) {
	l.giveBack()
	select {
	case <-l.over:
	case <-ctx.Done():
	}
}
