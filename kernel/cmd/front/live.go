package main

import (
	"encoding/json"
	"io"
	"slices"
	"sync"
	"syscall"

	"github.com/manymodes/manymodes/internal/cell"
	"github.com/manymodes/manymodes/kernel/internal/wire"
)

const (
	liveTarget = "manymodes.live"
	gonbTarget = "gonb_comm"
	mostLive   = 8  // processes, each of which may hold a model
	mostAsked  = 64 // requests that wait for one
)

// liveCells are the programs that have stayed behind to serve controls: see [cell.Serve].
type liveCells struct {
	sync.Mutex
	all []*liveCell
}

type liveCell struct {
	*process
	key      string
	handlers []string
	requests chan liveRequest
}

type liveRequest struct {
	cell.Request
	answer func(field string, value any)
}

func (l *liveCells) add(key string, r *process, handlers []string) {
	c := &liveCell{r, key, handlers, make(chan liveRequest, mostAsked)}
	go c.serve()
	for _, output := range []io.Reader{r.stdout.File, r.stderr.File} {
		go io.Copy(io.Discard, output) //nolint:errcheck // Its cell takes no more output.
	}
	l.Lock()
	defer l.Unlock()
	if l.all = append(l.all, c); len(l.all) > mostLive {
		l.all[0].stop()
		l.all = l.all[1:]
	}
}

func (c *liveCell) stop() {
	select {
	case <-c.exited:
	default:
		c.signal(syscall.SIGKILL)
	}
	close(c.requests)
}

func (c *liveCell) serve() {
	defer c.close()
	for request := range c.requests {
		c.send(request.Request)
		switch answer := c.nextAnswer(); {
		case answer == nil:
			request.answer("gone", true)
		case answer.Failure != nil:
			request.answer("error", explainFailure(c.program, "the control", answer.Failure).text)
		default:
			request.answer("reply", answer.Reply)
		}
	}
	for c.nextAnswer() != nil {
	}
}

// nextAnswer returns nil once the program has ended.
func (c *liveCell) nextAnswer() *cell.Answer {
	for {
		select {
		case m := <-c.messages:
			if m.Answer != nil {
				return m.Answer
			}
		case <-c.exited:
			return nil
		}
	}
}

func (l *liveCells) endWhere(doomed func(*liveCell) bool) {
	l.Lock()
	defer l.Unlock()
	l.all = slices.DeleteFunc(l.all, func(c *liveCell) bool {
		if doomed(c) {
			c.stop()
		}
		return doomed(c)
	})
}

func (l *liveCells) endCells(keys []string) {
	l.endWhere(func(c *liveCell) bool { return slices.Contains(keys, c.key) })
}

func (l *liveCells) endAll() { l.endWhere(func(*liveCell) bool { return true }) }

func (l *liveCells) ask(request liveRequest) {
	l.Lock()
	defer l.Unlock()
	i := slices.IndexFunc(l.all, func(c *liveCell) bool { return slices.Contains(c.handlers, request.ID) })
	if i < 0 {
		request.answer("gone", true)
		return
	}
	select {
	case l.all[i].requests <- request:
	default:
		request.answer("error", "the control is still busy with earlier moves")
	}
}

// comm tells a message's receiver by its data, since a page may keep a comm across a restart. The
// page's own messages get no status, since they come several times a second and are not the user's work.
func (k *kernel) comm(m wire.Message) {
	var content struct {
		Comm   string `json:"comm_id"`
		Target string `json:"target_name"`
		Data   json.RawMessage
	}
	var data struct {
		ID   string
		Page *pageRequest
	}
	m.Read(&content)
	_ = json.Unmarshal(content.Data, &data) // Data of another form is GoNB's.
	reply := func(data any) { k.publish(m, "comm_msg", wire.Object{"comm_id": content.Comm, "data": data}) }
	switch {
	case data.ID != "":
		busy := k.isBusy()
		k.live.ask(liveRequest{cell.Request{ID: data.ID, Data: content.Data}, func(field string, value any) {
			if field == "gone" && busy { // Its cell may be the one that has not ended yet.
				value = "busy"
			}
			reply(wire.Object{"id": data.ID, field: value})
		}})
	case data.Page != nil:
		reply(k.page.answer(*data.Page, m.Header.Session, k.isBusy()))
	case content.Target != liveTarget && content.Target != pageTarget:
		k.status(m, "busy")
		defer k.idle(m)
		if m.Header.Type == "comm_open" && content.Target != gonbTarget {
			k.publish(m, "comm_close", wire.Object{"comm_id": content.Comm, "data": wire.Object{}})
		} else {
			m.Route = nil
			k.gonb.Shell.Send(m)
		}
	}
}

func (k *kernel) isBusy() bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.running != nil || len(k.queue) > 0
}
