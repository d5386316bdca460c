package chaos

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
)

// awaitState waits until a service's /readyz, or its last words if it has ended, hold one of some texts.
func (r *rig) awaitState(ctx context.Context, p *subprocess, texts ...string) error {
	var final error
	err := await(ctx, func() (err error) {
		state, ended := "", !p.running()
		if ended {
			state = p.lastWords()
		} else if state, err = p.monitor(ctx, "/readyz"); err != nil {
			return err
		}
		for _, text := range texts {
			if state == text || text != "ok" && strings.Contains(state, text) {
				return nil
			}
		}
		if err = fmt.Errorf("%s says %q, and none of %q", p.log, state, texts); ended {
			final, err = err, nil
		}
		return err
	})
	return errors.Join(err, final)
}

func (r *rig) inputs() []string { return []string{r.topics.WebhooksTopic, r.topics.SendsTopic} }

func (r *rig) commits(ctx context.Context) (kadm.Offsets, error) {
	commits, err := r.admin.FetchOffsets(ctx, r.topics.Group)
	return commits.Offsets(), errors.Join(err, commits.Error())
}

func (r *rig) ends(ctx context.Context) (kadm.Offsets, error) {
	ends, err := r.admin.ListEndOffsets(ctx, r.inputs()...)
	return ends.Offsets(), errors.Join(err, ends.Error())
}

// awaitNoLag asks the broker itself, and not the product's own measure.
func (r *rig) awaitNoLag(ctx context.Context) error {
	var ended error
	err := await(ctx, func() error {
		if ended = r.checkRunning(); ended != nil {
			return nil //nolint:nilerr // waiting cannot cure it; it is returned below
		}
		ends, endsErr := r.ends(ctx)
		commits, err := r.commits(ctx)
		err = errors.Join(err, endsErr)
		ends.Each(func(end kadm.Offset) {
			if commit, _ := commits.Lookup(end.Topic, end.Partition); err == nil && max(commit.At, 0) != end.At {
				err = fmt.Errorf("%s partition %d ends at %d and is committed up to %d", end.Topic, end.Partition, end.At, commit.At)
			}
		})
		return err
	})
	return errors.Join(err, ended)
}

// awaitConsumers waits until the group is stable, with n members that all have partitions.
func (r *rig) awaitConsumers(ctx context.Context, n int) error {
	return await(ctx, func() error {
		groups, err := r.admin.DescribeGroups(ctx, r.topics.Group)
		if err != nil {
			return err
		}
		group, busy := groups[r.topics.Group], 0
		for _, member := range group.Members {
			if assigned, ok := member.Assigned.AsConsumer(); ok && len(assigned.Topics) > 0 {
				busy++
			}
		}
		if group.State != "Stable" || len(group.Members) != n || busy != n {
			return fmt.Errorf("the group is %s with %d members, %d of them busy, and not stable with %d", group.State, len(group.Members), busy, n)
		}
		return nil
	})
}

// deleteBefore does what retention does. It tries again, since leaders move back to a revived broker at any time.
func (r *rig) deleteBefore(ctx context.Context, offsets kadm.Offsets) error {
	return await(ctx, func() error {
		deleted, err := r.admin.DeleteRecords(ctx, offsets)
		return errors.Join(err, deleted.Error())
	})
}

// trim keeps the newest records of a drained log, since a broker that restarts reads all of it into memory.
func (r *rig) trim(ctx context.Context) error {
	const kept = 2000
	ends, err := r.ends(ctx)
	if err != nil {
		return err
	}
	starts, err := r.admin.ListStartOffsets(ctx, r.inputs()...)
	if err != nil {
		return err
	}
	var before kadm.Offsets
	starts.Each(func(start kadm.ListedOffset) {
		if end, _ := ends.Lookup(start.Topic, start.Partition); end.At-start.Offset > 2*kept {
			before.AddOffset(start.Topic, start.Partition, end.At-kept, -1)
		}
	})
	return r.deleteBefore(ctx, before)
}
