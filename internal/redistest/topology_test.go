package redistest_test

import (
	"testing"

	"github.com/redis/go-redis/v9"

	"github.com/dupguard/dupguard/internal/redistest"
)

func TestSlotMovesInStepsToANewPrimary(t *testing.T) {
	onEveryBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 0)
		client := cluster.Client(t)
		set(t, client, "{order}early")
		set(t, client, "{order}late")
		slot := cluster.Slot(t, "order")

		move := cluster.BeginMove(t, slot, cluster.AddPrimary(t))
		move.MigrateKeys(t, "{order}early")
		if err := move.From.Client(t).Get(t.Context(), "{order}early").Err(); !redis.HasErrorPrefix(err, "ASK") {
			t.Errorf("a moved key gave %v, want ASK", err)
		}
		wantKeys(t, move.From, 1)

		move.Finish(t)
		wantKeys(t, move.To, 2)
		if cluster.Primary(t, "order") != move.To {
			t.Error("the slot did not change owner")
		}

		cluster.MoveSlot(t, slot, move.From)
		set(t, client, "{order}back")
		wantKeys(t, move.From, 3)
	})
}

func TestClusterReplicaTakesOver(t *testing.T) {
	onEveryBuild(t, func(t *testing.T, build redistest.Build) {
		cluster := build.StartCluster(t, 1)
		failOver(t, func() *redistest.Server { return cluster.Primary(t, "order") })
	})
}

func TestSentinelsPromoteTheReplica(t *testing.T) {
	onEveryBuild(t, func(t *testing.T, build redistest.Build) {
		sentinel := build.StartSentinel(t)
		failOver(t, func() *redistest.Server { return sentinel.Primary(t) })
		set(t, sentinel.Client(t), "after")
	})
}

func failOver(t *testing.T, primary func() *redistest.Server) {
	t.Helper()
	first := primary()
	setReplicated(t, first, "order")
	first.Kill()
	wantKeys(t, primary(), 1)
}
