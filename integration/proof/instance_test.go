//go:build linux

package proof

import (
	"encoding/json"
	"net"
	"net/http"
	"os"
	"os/exec"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/dupguard/dupguard/internal/relay"
)

// An instance is the test's end of a worker. Its address and its relays outlast each process.
type instance struct {
	t        *testing.T
	url      string
	client   *http.Client
	listener *os.File
	config   workerConfig
	relays   []*relay.Relay // one to each server
	process  *exec.Cmd
	answers  [outcomes]atomic.Int64
	killedAt atomic.Int64 // an instant
}

func startInstance(t *testing.T, s *servers, config workerConfig) *instance {
	listener, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(err)
	defer listener.Close()
	in := &instance{
		t:      t,
		url:    "http://" + listener.Addr().String(),
		client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 4 * clientsPerInstance}, Timeout: patience},
		config: config,
	}
	in.listener, err = listener.File()
	must(err)

	in.config.Relays = map[string]string{}
	for _, node := range s.nodes {
		link := relay.Start(t, node.Addr)
		in.relays, in.config.Relays[node.Addr] = append(in.relays, link), link.Addr
	}
	in.start()
	t.Cleanup(func() {
		in.kill()
		in.listener.Close()
		in.client.CloseIdleConnections()
	})
	return in
}

func (in *instance) start() {
	config, err := json.Marshal(in.config)
	must(err)
	binary, err := os.Executable()
	must(err)
	in.process = exec.Command(binary)
	in.process.Env = append(os.Environ(), workerEnv+"="+string(config), "GORACE=halt_on_error=1")
	in.process.ExtraFiles = []*os.File{in.listener}
	in.process.Stderr = os.Stderr
	in.process.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	must(in.process.Start())
}

func (in *instance) pid() int { return in.process.Process.Pid }

func (in *instance) signal(s syscall.Signal) { must(in.process.Process.Signal(s)) }

// kill fails the test if the worker had ended by itself, as it does on a panic or a data race.
func (in *instance) kill() {
	in.killedAt.Store(int64(now()))
	_ = in.process.Process.Kill() // its state tells more than either error
	_ = in.process.Wait()
	if state := in.process.ProcessState; state.Sys().(syscall.WaitStatus).Signal() != syscall.SIGKILL {
		in.t.Errorf("a worker ended by itself: %v", state)
	}
}

func (in *instance) onEveryRelay(do func(*relay.Relay)) {
	for _, link := range in.relays {
		do(link)
	}
}

// killExplains reports whether a kill can have cut off a request that has just failed.
// For a moment after one, the client may still pick a dead connection.
func (in *instance) killExplains(asked instant) bool {
	const moment = lease
	return asked < instant(in.killedAt.Load())+moment && now()-asked < patience
}
