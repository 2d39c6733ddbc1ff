package redistest

import (
	"fmt"
	"os/exec"
	"regexp"
	"runtime"
	"time"
)

// readyLine is what a server, or a sentinel, logs once it has its ports. The log
// is used because a PING could be answered by whoever else took the port.
var readyLine = regexp.MustCompile(`[Rr]eady to accept connections|\+monitor `)

// A process is one run of a server.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

func startProcess(cmd *exec.Cmd) (*process, error) {
	p := &process{cmd: cmd, exited: make(chan struct{})}
	log := &startupLog{ready: make(chan struct{})}
	cmd.Stdout, cmd.Stderr = log, log
	dieWithParent(cmd)

	started := make(chan error)
	go p.run(started)
	if err := <-started; err != nil {
		return nil, err
	}
	select {
	case <-log.ready:
		return p, nil
	case <-p.exited:
	case <-time.After(patience):
		p.kill()
	}
	return nil, fmt.Errorf("%v never became ready:\n%s", cmd.Args, log.text)
}

func (p *process) run(started chan<- error) {
	// Linux takes the end of the starting thread for the parent's death.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	defer close(p.exited)

	err := p.cmd.Start()
	started <- err
	if err == nil {
		_ = p.cmd.Wait() // Being killed is its usual end.
	}
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill() // It may have exited already.
	<-p.exited
}

// startupLog keeps a server's output up to the point where it is ready.
type startupLog struct {
	text  []byte
	ready chan struct{}
}

func (l *startupLog) Write(output []byte) (int, error) {
	select {
	case <-l.ready:
	default:
		l.text = append(l.text, output...)
		if readyLine.Match(l.text) {
			close(l.ready)
		}
	}
	return len(output), nil
}
