// Makes three requests as one client, and waits whenever Sluice says to.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	"google.golang.org/grpc"

	sluicev1 "sluice/v1"
)

func waitUntilAllowed(limiter sluicev1.RateLimiterClient, client string) error {
	for {
		ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
		reply, err := limiter.Allow(ctx, &sluicev1.AllowRequest{Client: client})
		cancel()
		switch {
		case err != nil: // Not retried: the request may have been charged all the same.
			return err
		case reply.Allowed:
			return nil
		case reply.ExceedsCapacity:
			return fmt.Errorf("limit %s can never allow this request", reply.Limit)
		}
		wait := reply.RetryAfter.AsDuration()
		fmt.Printf("refused by limit %s: waiting %.3f s\n", reply.Limit, wait.Seconds())
		time.Sleep(wait)
	}
}

func main() {
	if len(os.Args) != 3 {
		log.Fatal("usage: allow HOST:PORT CLIENT")
	}
	server, client := os.Args[1], os.Args[2]
	connection, err := grpc.Dial(server, grpc.WithInsecure())
	if err != nil {
		log.Fatalf("%s: %v", server, err)
	}
	defer connection.Close()

	limiter := sluicev1.NewRateLimiterClient(connection)
	for request := 1; request <= 3; request++ {
		if err := waitUntilAllowed(limiter, client); err != nil {
			log.Fatalf("%s: %v", server, err)
		}
		fmt.Printf("request %d allowed\n", request)
	}
}
