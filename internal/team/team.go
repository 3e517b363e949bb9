// Package team runs loops in parallel when a loop may last less than a microsecond.
//
// Each thread has its own share of the items, so that data stays in its cache from one loop to the
// next, and takes from the others when that is done, so that a thread which the system has put
// aside holds nobody up. Threads spin briefly before they sleep.
package team

import (
	"sync"
	"sync/atomic"
	"time"
)

// A thread spins for 20 µs before it sleeps. Waking takes so long that it may miss a whole loop, so
// after each short sleep it spins twice as long. A long sleep means that the cores are wanted elsewhere.
const (
	spins      = 40_000
	mostDouble = 5
	shortSleep = time.Millisecond
)

// Team is the calling goroutine, which is thread 0, and some helpers.
type Team struct {
	members []member
	closed  atomic.Bool
	helpers sync.WaitGroup

	_      [128]byte
	done   atomic.Int64 // items that helpers have finished, ever
	_      [120]byte
	handed int64 // what done will be when the loop is over
	_      [120]byte
}

type member struct {
	share atomic.Uint64 // next item, and above it the end
	// An item that was taken keeps the loop open, so only then is body safe to read.
	body    func(item int)
	asleep  atomic.Bool
	wake    chan struct{}
	doubled int
	_       [88]byte
}

// New starts a team of the given size.
func New(threads int) *Team {
	t := &Team{members: make([]member, threads)}
	for thread := range t.members {
		t.members[thread].wake = make(chan struct{}, 1)
	}
	for thread := 1; thread < threads; thread++ {
		t.helpers.Go(func() {
			me := &t.members[thread]
			for !t.closed.Load() {
				me.await(func() bool { return !empty(me.share.Load()) || t.closed.Load() })
				t.help(thread)
			}
		})
	}
	return t
}

// Close ends the helpers.
func (t *Team) Close() {
	t.closed.Store(true)
	for i := range t.members {
		t.members[i].rouse()
	}
	t.helpers.Wait()
}

// Run calls body for items 0 … items−1, shared among the given number of threads, and waits.
// Any thread of the team may take a part.
func (t *Team) Run(threads, items int, body func(item int)) {
	threads = min(threads, items, len(t.members))
	if threads <= 1 {
		for item := range items {
			body(item)
		}
		return
	}
	for thread := threads - 1; thread >= 0; thread-- {
		m := &t.members[thread]
		m.body = body
		m.share.Store(uint64((thread+1)*items/threads)<<32 | uint64(thread*items/threads))
		m.rouse()
	}
	t.handed += int64(items - t.members[0].drain(true))
	for i := 1; i < threads && t.done.Load() != t.handed; i++ {
		t.handed -= int64(t.members[i].drain(false))
	}
	t.members[0].await(func() bool { return t.done.Load() == t.handed })
}

func empty(share uint64) bool { return uint32(share) >= uint32(share>>32) }

// take claims an item: the owner from the front of a share, and others from the back.
func (m *member) take(own bool) (item int, ok bool) {
	for {
		share := m.share.Load()
		switch {
		case empty(share):
			return 0, false
		case own && m.share.CompareAndSwap(share, share+1):
			return int(uint32(share)), true
		case !own && m.share.CompareAndSwap(share, share-1<<32):
			return int(share>>32) - 1, true
		}
	}
}

// drain runs what is left of a share, and counts it.
func (m *member) drain(own bool) (count int) {
	for item, ok := m.take(own); ok; item, ok = m.take(own) {
		m.body(item)
		count++
	}
	return count
}

func (t *Team) help(thread int) {
	for turn := range t.members {
		if count := t.members[(thread+turn)%len(t.members)].drain(turn == 0); count > 0 {
			t.done.Add(int64(count))
			t.members[0].rouse()
		}
	}
}

func (m *member) await(ready func() bool) {
	for round := range 1 << m.doubled {
		if round > 0 {
			yieldCore() // the thread that is awaited may be queued behind this one
		}
		for range spins {
			if ready() {
				return
			}
		}
	}
	began := time.Now()
	m.asleep.Store(true)
	for !ready() {
		<-m.wake
	}
	m.asleep.Store(false)
	m.doubled = min(m.doubled+1, mostDouble)
	if time.Since(began) > shortSleep {
		m.doubled = 0
	}
}

func (m *member) rouse() {
	if m.asleep.Load() {
		select {
		case m.wake <- struct{}{}:
		default:
		}
	}
}
