package main

import (
	"context"
	"fmt"
	"io"

	"github.com/dupguard/dupguard/redislock"
)

// clear prints as it goes, so that after an error the output still says what was freed.
func (c *invocation) clear(ctx context.Context, locks *redislock.Locker, statuses []redislock.Status, out io.Writer) error {
	var cleared int
	var clearedHeld bool
	for _, status := range statuses {
		name := escape(status.Name)
		reason := c.reasonToLeave(status.State)
		if reason == "" {
			// Clear checks the state again, so work that has finished meanwhile stays done.
			freed, err := locks.Clear(ctx, status.Name, status.State)
			if err != nil {
				return fmt.Errorf("stopped at %s, which may or may not be free now: %w", name, err)
			}
			if freed {
				fmt.Fprintf(out, "cleared %s (was %s)\n", name, status.State)
				cleared++
				clearedHeld = clearedHeld || status.State == redislock.Held
				continue
			}
			reason = "it changed meanwhile; look again"
		}
		fmt.Fprintf(out, "left    %s (%s)\n", name, reason)
	}

	fmt.Fprintf(out, "%d cleared, %d left.\n", cleared, len(statuses)-cleared)
	if clearedHeld {
		fmt.Fprintln(out, "A holder that is still running is told at its next renewal. Until then its own instance refuses retries.")
	}
	return nil
}

func (c *invocation) reasonToLeave(state redislock.State) string {
	switch {
	case state == redislock.Free:
		return "already free"
	case state == redislock.Done && !c.clearDone:
		return "done; add -done to let its work run again"
	case state == redislock.Unknown && !c.clearUnknown:
		return "not a value that this version knows; add -unknown to delete it"
	}
	return ""
}
