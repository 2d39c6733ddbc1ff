package main

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"slices"
	"text/tabwriter"
	"time"

	"github.com/dupguard/dupguard/redislock"
)

// find returns the names given or, without any, those that the filter picks.
func (c *invocation) find(ctx context.Context, locks *redislock.Locker) ([]redislock.Status, error) {
	var statuses []redislock.Status
	for _, name := range c.names {
		status, err := locks.Inspect(ctx, name)
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	if len(c.names) > 0 {
		return statuses, nil
	}

	for status, err := range locks.List(ctx, c.filter) {
		if err != nil {
			return nil, err
		}
		statuses = append(statuses, status)
	}
	slices.SortFunc(statuses, func(a, b redislock.Status) int { return cmp.Compare(a.Name, b.Name) })
	return statuses, nil
}

func printTable(out io.Writer, statuses []redislock.Status) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "STATE\tEXPIRES\tWAITING\tRESULT\tTAG\tNAME")
	for _, s := range statuses {
		fmt.Fprintf(table, "%s\t%s\t%d\t%dB\t%s\t%s\n",
			s.State, expiry(s), s.Waiting, s.ResultSize, cmp.Or(escape(s.Tag), "-"), escape(s.Name))
	}
	return table.Flush()
}

func expiry(s redislock.Status) string {
	switch {
	case s.State == redislock.Free:
		return "-"
	case s.TTL < 0:
		return "never"
	}
	return s.TTL.Round(100 * time.Millisecond).String()
}
