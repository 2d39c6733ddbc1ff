//go:build linux

package proof

import (
	"syscall"
	"time"

	"github.com/redis/go-redis/v9"
	"golang.org/x/sys/unix"

	"github.com/dupguard/dupguard/internal/relay"
)

// A fault's strike returns when it is over, and fails the test unless it has seen it take effect.
type fault struct {
	name   string
	hold   time.Duration // of the holder that it is aimed at
	via    []route       // the same holder's, one by chance; anyHolder if empty
	once   bool          // in the first round only
	strike func(*scene)
}

var (
	anyHolder    = []route{viaExclusive, viaAcquire, viaDo, viaReplay, viaClientKey, viaOnce, viaComplete}
	rememberers  = []route{viaReplay, viaClientKey, viaOnce, viaComplete}
	knownKey     = []route{viaExclusive, viaAcquire, viaOnce, viaComplete}
	plainHolders = []route{viaExclusive, viaAcquire, viaDo}
)

const (
	shortHold = lease / 10 // it settles during the fault
	longHold  = lease + lease/2
)

// everydayFaults are within the promise on every topology.
var everydayFaults = []fault{
	{name: "lost replies", hold: shortHold, strike: loseReplies},
	{name: "dropped replies", hold: shortHold, via: rememberers, strike: silence((*relay.Relay).DropReplies, 0)},
	{name: "delayed bytes", hold: shortHold, via: rememberers, strike: silence((*relay.Relay).Hold, 0)},
	{name: "silence past the lease", hold: longHold, strike: silence((*relay.Relay).BlackHole, lease+lease/4)},
	{name: "resets", hold: shortHold, strike: resetConnections},
	{name: "SCRIPT FLUSH", hold: shortHold, strike: flushScripts},
	{name: "full Redis", hold: shortHold, via: rememberers, strike: fillRedis},
	{name: "killed holder", hold: patience, strike: killHolder},
	{name: "paused holder", hold: lease / 2, strike: func(s *scene) { s.whilePaused(func() { time.Sleep(lease / 4) }) }},
}

var (
	killedPrimary = fault{name: "killed primary", hold: longHold, via: knownKey, once: true, strike: killPrimary}
	movingSlots   = fault{name: "moving slots", hold: lease / 2, via: knownKey, strike: moveSlots}
)

// These are outside the promise.
var (
	pausePastLease = fault{name: "pause past the lease", hold: lease, via: plainHolders, strike: func(s *scene) {
		s.whilePaused(s.awaitTakeover)
	}}
	emptyRestart = fault{name: "restart without data", hold: longHold, via: plainHolders, strike: func(s *scene) {
		s.servers.nodes[0].Restart(s.t)
		s.awaitTakeover()
	}}
	lossyFailover = fault{name: "failover that loses data", via: plainHolders, once: true, strike: func(s *scene) {
		s.servers.cutReplication(s.servers.nodes[0])
		s = s.stage(viaAcquire, longHold)
		s.servers.failOver(s.name.key())
		s.awaitTakeover()
	}}
)

func loseReplies(s *scene) {
	lost := func() (sum int64) {
		s.victim.onEveryRelay(func(link *relay.Relay) { sum += int64(link.LostReplies()) })
		return sum
	}
	for range 10 {
		s.awaitRise("a lost reply", lost, func() {
			s.victim.onEveryRelay(func(link *relay.Relay) { link.LoseReplies(2, namespace+":") })
		})
	}
	s.victim.onEveryRelay((*relay.Relay).Heal)
}

func silence(begin func(*relay.Relay), atLeast time.Duration) func(*scene) {
	return func(s *scene) {
		s.awaitRise("a request to meet the silence", s.victim.answers[unavailable].Load, func() {
			s.victim.onEveryRelay(begin)
			time.Sleep(max(atLeast, shortHold+redisTimeout))
		})
		s.victim.onEveryRelay((*relay.Relay).Heal)
	}
}

func resetConnections(s *scene) {
	for range 5 {
		s.awaitRise("a new connection", s.servers.counter("stats", "total_connections_received:"), s.resetAll)
	}
}

func (r *run) resetAll() {
	for _, in := range r.instances {
		in.onEveryRelay((*relay.Relay).Reset)
	}
}

func flushScripts(s *scene) {
	s.awaitRise("NOSCRIPT", s.servers.errorReplies("NOSCRIPT"), func() {
		s.servers.onEveryNode(func(c *redis.Client) redis.Cmder { return c.ScriptFlush(s.t.Context()) })
	})
}

func fillRedis(s *scene) {
	limit := func(bytes string) {
		s.servers.onEveryNode(func(c *redis.Client) redis.Cmder { return c.ConfigSet(s.t.Context(), "maxmemory", bytes) })
	}
	s.awaitRise("OOM", s.servers.errorReplies("OOM"), func() { limit("1") })
	<-s.holder
	limit("0")
}

func killHolder(s *scene) {
	s.killed[int64(s.victim.pid())] = true
	s.awaitRise("a request to be cut off", s.victim.answers[cutOff].Load, func() {
		s.victim.kill()
		s.victim.start()
	})
}

func (s *scene) whilePaused(do func()) {
	s.victim.signal(syscall.SIGSTOP)
	defer s.victim.signal(syscall.SIGCONT)
	await(s.t, "the holder to stop", func() bool {
		var info unix.Siginfo
		must(unix.Waitid(unix.P_PID, s.victim.pid(), &info, unix.WSTOPPED|unix.WNOHANG, nil))
		return info.Signo != 0
	})
	do()
}

// killPrimary first lets the replica fall behind. On loopback it would otherwise
// have every write, whether or not the library waited for it.
func killPrimary(s *scene) {
	s.servers.cutReplication(s.servers.primary(s.name.key()))
	s.servers.failOver(s.name.key())
}

// moveSlots moves the holder's key, a contended one and the fence counter.
func moveSlots(s *scene) {
	c := s.servers.cluster
	for _, key := range []string{s.name.key(), contendedName(s.planned.Load(), 0).key(), fenceKey} {
		primaries, from := s.servers.primaries(), c.Primary(s.t, key)
		to := from
		for i := s.random.IntN(instanceCount); to == from; i++ {
			to = primaries[i%len(primaries)]
		}
		move := c.BeginMove(s.t, c.Slot(s.t, key), to)
		migrate := func() { move.MigrateKeys(s.t, key) }
		if key == fenceKey { // the only one that is sure to be asked for again
			s.awaitRise("ASK", s.servers.errorReplies("ASK"), migrate)
		} else {
			migrate()
			time.Sleep(clientPause)
		}
		move.Finish(s.t)
	}
}
