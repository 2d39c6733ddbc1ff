package redislock

import (
	_ "embed"

	"github.com/redis/go-redis/v9"
)

// A kind of op. Within a batch they are sent in this order.
type kind uint8

const (
	opRenew kind = iota
	opRelease
	opComplete
	opPeek // the last kind whose ops share one command
	opSwap
	opFence
	opInspect
	opClear
	opTake
	kinds
)

func (k kind) shared() bool { return k <= opPeek }

// durable reports whether losing the write in a failover could let work run twice.
// A lost renewal matters only if the old primary lives on, which takes strict mode to rule out.
func (k kind) durable(strict bool) bool {
	return k == opTake || k == opComplete || k == opSwap || k == opFence || (k == opRenew && strict)
}

var (
	//go:embed lua/format.lua
	formatLua string
	//go:embed lua/renew.lua
	renewLua string
	//go:embed lua/release.lua
	releaseLua string
	//go:embed lua/complete.lua
	completeLua string
	//go:embed lua/swap.lua
	swapLua string
	//go:embed lua/fence.lua
	fenceLua string
	//go:embed lua/inspect.lua
	inspectLua string
	//go:embed lua/clear.lua
	clearLua string
	//go:embed lua/take.lua
	takeLua string
)

type script struct{ text, hash string }

func newScript(body string) script {
	text := formatLua + body
	return script{text, redis.NewScript(text).Hash()}
}

// A shared script returns the positions of the keys for which the answer is no, as
// text, which Redis sends sooner than a list.
// Any other gets one key and the value, ttl and extra, and says what it returns.
var scripts = [kinds]script{
	opRenew:    newScript(renewLua),
	opRelease:  newScript(releaseLua),
	opComplete: newScript(completeLua),
	opSwap:     newScript(swapLua),
	opFence:    newScript(fenceLua),
	opInspect:  newScript(inspectLua),
	opClear:    newScript(clearLua),
	opTake:     newScript(takeLua),
}
