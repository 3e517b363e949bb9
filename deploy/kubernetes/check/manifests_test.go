// Package check holds the manifests to the Kubernetes API types. It is a module of its own, so that
// the program does not depend on them.
package check

import (
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	batch "k8s.io/api/batch/v1"
	core "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer"
)

func manifests(t *testing.T) string {
	t.Helper()
	text, err := os.ReadFile("../meanfield.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func decode(text string) (objects []runtime.Object, err error) {
	scheme := runtime.NewScheme()
	types := runtime.NewSchemeBuilder(core.AddToScheme, batch.AddToScheme)
	if err := types.AddToScheme(scheme); err != nil {
		return nil, err
	}
	decoder := serializer.NewCodecFactory(scheme, serializer.EnableStrict).UniversalDeserializer()
	for document := range strings.SplitSeq(text, "\n---\n") {
		object, _, err := decoder.Decode([]byte(document), nil, nil)
		if err != nil {
			return nil, err
		}
		objects = append(objects, object)
	}
	return objects, nil
}

func TestObjectsFitTheTypesAndEachOther(t *testing.T) {
	objects, err := decode(manifests(t))
	if err != nil {
		t.Fatal(err)
	}
	claim, service := objects[0].(*core.PersistentVolumeClaim), objects[1].(*core.Service)
	coordinator, workers := objects[2].(*batch.Job).Spec, objects[3].(*batch.Job).Spec
	selector, port := labels.SelectorFromSet(service.Spec.Selector), service.Spec.Ports[0].Port

	selects := func(job batch.JobSpec) bool { return selector.Matches(labels.Set(job.Template.Labels)) }
	if !selects(coordinator) || selects(workers) {
		t.Error("the service must select the coordinator alone")
	}
	wantFlag(t, coordinator, fmt.Sprintf("--listen=:%d", port))
	wantFlag(t, coordinator, fmt.Sprintf("--workers=%d", *workers.Parallelism))
	wantFlag(t, workers, fmt.Sprintf("--coordinator=%s:%d", service.Name, port))
	if !slices.ContainsFunc(coordinator.Template.Spec.Volumes, func(v core.Volume) bool {
		return v.PersistentVolumeClaim != nil && v.PersistentVolumeClaim.ClaimName == claim.Name
	}) {
		t.Error("the coordinator does not use the claim")
	}
}

func TestOnlyBadInputFailsAJobAtOnce(t *testing.T) {
	objects, err := decode(manifests(t))
	if err != nil {
		t.Fatal(err)
	}
	coordinator, workers := objects[2].(*batch.Job).Spec, objects[3].(*batch.Job).Spec
	for status, job := range map[int32]batch.JobSpec{2: coordinator, 3: workers} {
		rule := job.PodFailurePolicy.Rules[1]
		if rule.Action != batch.PodFailurePolicyActionFailJob ||
			!slices.Equal(rule.OnExitCodes.Values, []int32{status}) {
			t.Errorf("status %d must fail its job, but the rule is %v", status, rule)
		}
		if job.Template.Spec.RestartPolicy != core.RestartPolicyNever {
			t.Error("Kubernetes takes a failure policy only with restartPolicy: Never")
		}
	}
	if shared := coordinator.Template.Spec.ShareProcessNamespace; shared == nil || !*shared {
		t.Error("the coordinator would be process 1, and exit 2 on a panic")
	}
}

func wantFlag(t *testing.T, job batch.JobSpec, flag string) {
	t.Helper()
	if command := job.Template.Spec.Containers[0].Command; !slices.Contains(command, flag) {
		t.Errorf("%q lacks %s", command, flag)
	}
}

func TestAMisspeltFieldIsCaught(t *testing.T) {
	if _, err := decode(strings.Replace(manifests(t), "backoffLimit", "backOffLimit", 1)); err == nil {
		t.Error("the decoder is not strict")
	}
}
