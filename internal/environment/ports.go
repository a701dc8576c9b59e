package environment

import (
	"context"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"

	"sandpiper/internal/conversation"
)

const (
	// firstEphemeral starts the ports that the kernel hands out, as to the servers of tests. Those are not offered.
	firstEphemeral = 32768
	offersPerJob   = 3
)

// PublishWarning says what the user risks by publishing a port.
const PublishWarning = "Its pages run in your browser, outside the sandbox, and can use your network. " +
	"Any program on this machine can reach it."

// Ports are those of the sandbox that the host can reach. They outlast jobs, and restarts of the sandbox.
type Ports struct {
	box         *Box
	user        conversation.Notifier
	life        Lifetime
	makesOffers bool

	mu        sync.Mutex
	published map[int]*PublishedPort
	// offers has the ports that were asked about, and declined or not yet answered.
	offers map[int]portOffer
	// offered counts the questions for each job.
	offered map[string]int
	closed  bool
}

type portOffer struct {
	// job is empty once the user has declined.
	job      string
	withdraw context.CancelFunc
}

func newPorts(box *Box, user conversation.Notifier, life Lifetime, makesOffers bool) *Ports {
	return &Ports{
		box: box, user: user, life: life, makesOffers: makesOffers,
		published: map[int]*PublishedPort{}, offers: map[int]portOffer{}, offered: map[string]int{},
	}
}

// Publish makes a port of the sandbox reachable on localhost, and shows its address, also if it had one before.
func (p *Ports) Publish(m PortMapping) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	port := p.published[m.Port]
	switch {
	case p.closed:
		return context.Canceled
	case port != nil && m.Host != 0 && m.Host != port.Host:
		return fmt.Errorf("port %d is at %s already; /publish off %[1]d ends that", m.Port, port.URL())
	case port == nil:
		dial := func(ctx context.Context) (io.ReadWriteCloser, error) { return p.box.dial(ctx, m.Port) }
		var err error
		port, err = PublishPort(m, dial, func(err error) {
			p.user.Tell(conversation.Warning, "Something on this machine tried to reach %v.", err)
		})
		if err != nil {
			return err
		}
	}
	if offer, ok := p.offers[m.Port]; ok {
		offer.withdraw()
	}
	p.published[m.Port] = port
	p.user.Show(conversation.Published{Port: m.Port, URL: port.URL()})
	if port.Moved != nil {
		p.user.Tell(conversation.Warning, "The sandbox's port %d is at %s, since %v.", m.Port, port.URL(), port.Moved)
	} else {
		p.user.Tell(conversation.Info, "The sandbox's port %d is at %s", m.Port, port.URL())
	}
	return nil
}

// Published lists the sandbox's ports that are published, in order.
func (p *Ports) Published() []int {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.Sorted(maps.Keys(p.published))
}

// Unpublish closes a published port.
func (p *Ports) Unpublish(number int) error {
	p.mu.Lock()
	port := p.published[number]
	delete(p.published, number)
	p.mu.Unlock()
	if port == nil {
		return fmt.Errorf("port %d is not published; /publish lists those that are", number)
	}
	port.Close()
	p.user.Show(conversation.Published{Port: number})
	p.user.Tell(conversation.Info, "Port %d is no longer published.", number)
	return nil
}

// Follow offers each port on which a job has started to listen, and withdraws the offer when the job stops.
// It does not block.
func (p *Ports) Follow(status conversation.JobStatus) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for port, offer := range p.offers {
		if offer.job == status.ID && (status.Ended || !slices.Contains(status.Ports, port)) {
			offer.withdraw()
			delete(p.offers, port)
		}
	}
	if !p.makesOffers || p.life.Context().Err() != nil || status.Ended {
		return
	}
	for _, port := range status.Ports {
		_, asked := p.offers[port]
		if asked || p.published[port] != nil || port >= firstEphemeral || p.offered[status.ID] == offersPerJob {
			continue
		}
		ctx, withdraw := context.WithCancel(p.life.Context())
		p.offers[port] = portOffer{status.ID, withdraw}
		p.offered[status.ID]++
		p.life.Go(func(context.Context) {
			defer withdraw()
			p.user.Report(ctx, p.offer(ctx, status, port))
		})
	}
}

// offer takes p for a yes. It comes at any time, and a y might be meant for a card.
func (p *Ports) offer(ctx context.Context, status conversation.JobStatus, port int) error {
	const effect = "You can then open it on localhost. The sandbox still gets no network.\n\n"
	answer, err := p.user.Ask(ctx, conversation.Question{
		Title:   fmt.Sprintf("Job %d listens on port %d. Publish it?", status.Number, port),
		Body:    []conversation.Section{{Text: effect + PublishWarning}},
		Choices: []conversation.Choice{{Key: 'p', Label: "publish"}, {Key: 'n', Label: "not now"}},
	})
	if err != nil {
		return err
	}
	if answer == 0 {
		return p.Publish(PortMapping{Port: port})
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.offers[port] = portOffer{withdraw: func() {}}
	return nil
}

func (p *Ports) close() {
	p.mu.Lock()
	published := p.published
	p.published, p.closed = nil, true
	p.mu.Unlock()
	for _, port := range published {
		port.Close()
	}
}
