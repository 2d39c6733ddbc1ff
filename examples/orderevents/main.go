// Orderevents takes "created" by HTTP and "paid" from a queue, in any order, under
// one lock. The part to copy is service.go; this file and play.go drive the demo.
package main

import (
	"context"
	"fmt"
	"net/http"
	"time"

	"github.com/dupguard/dupguard/examples/internal/demo"
	"github.com/dupguard/dupguard/examples/internal/httpjson"
	"github.com/dupguard/dupguard/examples/internal/queue"
)

const (
	consumersPerInstance = 8
	maxOrderIDSize       = 64
)

func main() { demo.Main(newWorld(demo.Latency(0), 1000).example()) }

// A world is what the instances share.
type world struct {
	orders     *store
	payments   *queue.Queue[paid]
	orderCount int
}

func newWorld(latency func(), orderCount int) *world {
	return &world{orders: newStore(latency), payments: queue.New[paid](), orderCount: orderCount}
}

func (w *world) example() demo.Example {
	return demo.Example{Name: "orderevents", Start: w.start, Play: w.play, Try: creation("1")}
}

func (w *world) newService(instance *demo.Instance) *service {
	return &service{
		orders:        w.orders,
		locks:         instance.Locks,
		wait:          10 * time.Second,
		redis:         instance.Redis,
		parkingPrefix: instance.Namespace + "-parked:",
	}
}

func (w *world) start(instance *demo.Instance) http.Handler {
	s := w.newService(instance)
	for range consumersPerInstance {
		instance.Go(func(ctx context.Context) { w.payments.Consume(ctx, s.onPaid) })
	}
	r := s.routes()
	r.Post("/queue/paid", w.publish)
	return r
}

// publish lets curl play the payment provider.
func (w *world) publish(reply http.ResponseWriter, r *http.Request) {
	event, err := httpjson.Read[paid](reply, r)
	if err != nil || event.Order == "" || len(event.Order) > maxOrderIDSize || event.Cents < 1 {
		httpjson.Error(reply, http.StatusBadRequest, `send JSON such as {"order":"1","cents":500}`)
		return
	}
	w.payments.Publish(event)
	reply.WriteHeader(http.StatusAccepted)
}

func creation(orderID string) demo.Request {
	return demo.JSON("/events/created", fmt.Sprintf(`{"order":%q}`, orderID))
}
