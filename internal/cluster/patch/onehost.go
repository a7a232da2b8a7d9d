package patch

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spraycan/spraycan/internal/kubespray/upkeep"
	"github.com/spraycan/spraycan/internal/platform"
	"github.com/spraycan/spraycan/manifests"
)

// patchHost takes a host out of service, updates it, and brings it back. A node that fails on the way stays cordoned.
func (p *patcher) patchHost(ctx context.Context, t *task) error {
	if err := p.checkOthers(ctx, t); err != nil {
		return err
	}
	if t.node == "" {
		return p.update(ctx, t)
	}
	mark, err := p.takeOut(ctx, t)
	if err != nil {
		return err
	}
	if err := p.update(ctx, t); err != nil {
		p.Log().Printf("%s stays cordoned.", t.Name)
		return err
	}
	p.Step("%s is back", t.Name)
	return p.release(ctx, t.node, mark)
}

// checkOthers keeps a second host of the control plane or etcd from going down, as etcd would lose its majority.
func (p *patcher) checkOthers(ctx context.Context, t *task) error {
	others := slices.DeleteFunc(slices.Clone(p.core), func(name string) bool { return name == t.Name })
	if !t.isCore || len(others) == 0 {
		return nil
	}
	purpose := "checking that the cluster can do without " + t.Name
	if err := p.awaitCore(ctx, purpose, others, p.checkLimit()); err != nil {
		return fmt.Errorf("the cluster cannot do without it, while another host is down\n%w", err)
	}
	return nil
}

// awaitCore waits until etcd and the control plane answer on these hosts.
func (p *patcher) awaitCore(ctx context.Context, purpose string, hosts []string, limit time.Duration) error {
	step := upkeep.Step{Words: []string{upkeep.Etcd, "wait"}, WaitSeconds: seconds(limit)}
	_, err := ask(ctx, p.Session, purpose, hosts, step)
	return err
}

// checkLimit is how long to wait for what should be healthy already, and may still stir after the last host.
func (p *patcher) checkLimit() time.Duration { return min(p.Timeout, 2*time.Minute) }

func seconds(d time.Duration) int { return max(1, int(d.Seconds())) }

// takeOut cordons and drains a node, and returns its mark. If that fails, an untouched node is as it was.
func (p *patcher) takeOut(ctx context.Context, t *task) (mark string, err error) {
	if !t.isResumed {
		isReady := func() error { return p.checkReady(ctx, t.node) }
		if err := retry(ctx, p.checkLimit(), time.Second, isReady); err != nil {
			return "", fmt.Errorf("it is unhealthy already, %w", err)
		}
	}
	node, err := p.get(ctx, "node", t.node)
	if err != nil {
		return "", err
	}
	mark, err = p.cordon(ctx, node)
	if err != nil || p.NoDrain || len(t.updates) == 0 && !p.needsReboot(t) {
		return mark, err
	}
	p.Step("draining %s", t.Name)
	err = p.drain(ctx, t.node, p.Timeout)
	if err == nil {
		return mark, nil
	}
	err = fmt.Errorf("%w\nmove or delete the pods that stay, or pass --no-drain", err)
	if t.isResumed {
		return "", err
	}
	return "", errors.Join(err, p.release(context.WithoutCancel(ctx), t.node, mark))
}

func (p *patcher) update(ctx context.Context, t *task) error {
	// The step also completes a new kernel, so it comes before each reboot.
	if len(t.updates) > 0 || p.needsReboot(t) {
		if err := p.install(ctx, t); err != nil {
			return err
		}
	}
	if p.needsReboot(t) {
		if err := p.reboot(ctx, t); err != nil {
			return err
		}
	}
	if t.isCore {
		purpose := "waiting for etcd and the control plane of " + t.Name
		if err := p.awaitCore(ctx, purpose, []string{t.Name}, p.Timeout); err != nil {
			return fmt.Errorf("it has not come back: %w", err)
		}
	}
	if t.node == "" {
		return nil
	}
	p.Step("waiting until %s is Ready", t.Name)
	if err := p.awaitReady(ctx, t.node, p.Timeout); err != nil {
		return fmt.Errorf("it has not come back %w", err)
	}
	return nil
}

func (p *patcher) install(ctx context.Context, t *task) error {
	answer, err := change(ctx, p.Session, "installing the updates on "+t.Name, t.Name, osStep("install"))
	if err != nil {
		return err
	}
	t.state = parseState(answer)
	if (manifests.Node{OS: t.OS}).Packaging() == platform.Apt {
		return nil
	}
	// The role gives a new kernel its extra modules, and sets aside the repositories that an update has added.
	return p.PrepareNodes(ctx, t.Name)
}

func (p *patcher) reboot(ctx context.Context, t *task) error {
	if t.isThisHost {
		return fmt.Errorf("it has its updates and needs a reboot, as %s\n"+
			"this command runs there, so reboot it yourself", t.rebootReason)
	}
	purpose := fmt.Sprintf("rebooting %s, as %s", t.Name, t.rebootReason)
	if _, err := change(ctx, p.Session, purpose, t.Name, osStep("reboot")); err != nil {
		return err
	}
	// A connection from before the reboot may hang.
	booted := osStep("booted")
	booted.LimitSeconds = 60
	err := retry(ctx, p.Timeout, 10*time.Second, func() error {
		answers, err := ask(ctx, p.Session, "waiting for "+t.Name, []string{t.Name}, booted)
		if err == nil {
			p.Log().Printf("%s is up, with kernel %s", t.Name, answers[t.Name].Value("kernel"))
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("it has not come back %w", err)
	}
	t.rebootReason = ""
	return nil
}
