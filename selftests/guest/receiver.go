// SPDX-License-Identifier: GPL-2.0

// receiver SETTINGS: runs the OTLP receiver of OpenTelemetry's collector. SETTINGS is its "http"
// configuration, as JSON. It prints "ready", and then a line of JSON for each profile that it has
// decoded, before it answers. An index that is out of range fails the request.
package main

import (
	"context"
	"encoding/json"
	"fmt"
	"log"
	"os"
	"sync"
	"time"

	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/consumer/xconsumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pprofile"
	"go.opentelemetry.io/collector/receiver/otlpreceiver"
	"go.opentelemetry.io/collector/receiver/receivertest"
	"go.opentelemetry.io/collector/receiver/xreceiver"
)

type object = map[string]any

type tables struct{ pprofile.ProfilesDictionary }

func (t tables) text(index int32) string {
	return t.StringTable().At(int(index))
}

func (t tables) attributes(indices pcommon.Int32Slice) object {
	found := object{}
	for _, index := range indices.All() {
		attribute := t.AttributeTable().At(int(index))
		found[t.text(attribute.KeyStrindex())] = attribute.Value().AsRaw()
	}
	return found
}

// From the leaf.
func (t tables) frames(stack int32) (frames []object) {
	for _, index := range t.StackTable().At(int(stack)).LocationIndices().All() {
		location := t.LocationTable().At(int(index))
		mapping := t.MappingTable().At(int(location.MappingIndex()))
		for _, line := range location.Lines().All() {
			function := t.FunctionTable().At(int(line.FunctionIndex()))
			frames = append(frames, object{
				"name":     t.text(function.NameStrindex()),
				"file":     t.text(function.FilenameStrindex()),
				"line":     line.Line(),
				"type":     t.attributes(location.AttributeIndices())["profile.frame.type"],
				"object":   t.text(mapping.FilenameStrindex()),
				"build_id": t.attributes(mapping.AttributeIndices())["process.executable.build_id.gnu"],
			})
		}
	}
	return frames
}

func (t tables) profile(resource pcommon.Resource, profile pprofile.Profile) object {
	samples := []object{}
	for _, sample := range profile.Samples().All() {
		samples = append(samples, object{
			"frames":     t.frames(sample.StackIndex()),
			"attributes": t.attributes(sample.AttributeIndices()),
			"values":     sample.Values().AsRaw(),
		})
	}
	return object{
		"resource":   resource.Attributes().AsRaw(),
		"id":         profile.ProfileID().String(),
		"type":       t.text(profile.SampleType().TypeStrindex()),
		"unit":       t.text(profile.SampleType().UnitStrindex()),
		"period":     profile.Period(),
		"time":       uint64(profile.Time()),
		"duration":   profile.DurationNano(),
		"attributes": t.attributes(profile.AttributeIndices()),
		"samples":    samples,
	}
}

var printing sync.Mutex

func consume(_ context.Context, request pprofile.Profiles) error {
	printing.Lock()
	defer printing.Unlock()
	for _, resource := range request.ResourceProfiles().All() {
		for _, scope := range resource.ScopeProfiles().All() {
			for _, profile := range scope.Profiles().All() {
				decoded := tables{request.Dictionary()}.profile(resource.Resource(), profile)
				check(json.NewEncoder(os.Stdout).Encode(decoded))
			}
		}
	}
	return nil
}

func check(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	var http object
	check(json.Unmarshal([]byte(os.Args[1]), &http))
	factory := otlpreceiver.NewFactory().(xreceiver.Factory)
	config := factory.CreateDefaultConfig()
	check(confmap.NewFromStringMap(object{"protocols": object{"http": http}}).Unmarshal(config))
	consumer, err := xconsumer.NewProfiles(consume)
	check(err)
	receiver, err := factory.CreateProfiles(context.Background(),
		receivertest.NewNopSettings(factory.Type()), config, consumer)
	check(err)
	check(receiver.Start(context.Background(), componenttest.NewNopHost()))
	fmt.Println("ready")
	for {
		time.Sleep(time.Hour)
	}
}
