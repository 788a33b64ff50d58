package cell

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"sync"
	"sync/atomic"
)

var (
	handlers sync.Map // an id → its function
	serving  atomic.Bool
)

// Serve keeps the cell's process alive after the cell has ended, to answer the page. The page opens
// a comm with the target "manymodes.live" and sends data whose "id" is the one returned here. It is
// answered with that id and one of "reply", "error" or "gone". Handlers run one at a time.
//
// The process ends when its cell is run again or deleted, and with the kernel. ok is false if the
// program is not a cell.
func Serve(handler func(request json.RawMessage) any) (id string, ok bool) {
	if !InKernel() || serving.Load() {
		return "", false
	}
	id = rand.Text()
	handlers.Store(id, handler)
	return id, true
}

func handlerIDs() (ids []string) {
	for id := range handlers.Range {
		ids = append(ids, id.(string))
	}
	return ids
}

func serve() {
	for {
		var request Request
		if kernel.in.Decode(&request) != nil {
			return
		}
		if err := kernel.send(Message{Answer: answer(request)}); err != nil {
			_ = kernel.send(Message{Answer: &Answer{Failure: &Failure{Text: err.Error()}}})
		}
	}
}

func answer(request Request) (a *Answer) {
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case *Failure:
			a = &Answer{Failure: cause}
		default:
			a = &Answer{Failure: &Failure{Text: fmt.Sprint("panic: ", cause), Stack: stack()}}
		}
	}()
	handler, _ := handlers.Load(request.ID)
	return &Answer{Reply: handler.(func(json.RawMessage) any)(request.Data)}
}
