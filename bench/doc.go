// Bench measures dupguard beside other Redis locks, on servers that it starts
// itself on loopback, and prints Markdown tables.
//
//	go run .                                   # everything, in about seven minutes
//	go run . -workloads distinct,http          # some workloads
//	go run . -workloads distinct -chart a.svg  # and the chart
//	go run . -workloads distinct -only dupguard -duration 2s -cpuprofile cpu.prof
//
// It needs redis-server on PATH, or another server named by -server. The flag -h
// lists the workloads.
package main
