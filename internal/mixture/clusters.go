package mixture

import (
	"slices"

	"gonum.org/v1/gonum/graph/simple"
	"gonum.org/v1/gonum/graph/topo"
)

// leastOverlap is what two components must share, for each member of the smaller, to be of one cluster. Two equal
// Gaussians that lie nearly six standard deviations apart share that much.
const leastOverlap = 0.003

// Clusters sorts components into groups between which there are next to no rows.
func Clusters(members []Members) (clusters [][]int) {
	links := simple.NewUndirectedGraph()
	for k, own := range members {
		links.AddNode(simple.Node(k))
		for j, other := range members[:k] {
			if fewer := min(own.Count(), other.Count()); fewer > 0 && own.overlap(other) >= leastOverlap*fewer {
				links.SetEdge(simple.Edge{F: simple.Node(j), T: simple.Node(k)})
			}
		}
	}
	for _, nodes := range topo.ConnectedComponents(links) {
		var cluster []int
		for _, node := range nodes {
			cluster = append(cluster, int(node.ID()))
		}
		slices.Sort(cluster)
		clusters = append(clusters, cluster)
	}
	slices.SortFunc(clusters, slices.Compare)
	return clusters
}

// overlap sums the products of the two components' responsibilities.
func (m Members) overlap(other Members) (sum float64) {
	for i, row := range m.Rows {
		if j, shared := slices.BinarySearch(other.Rows, row); shared {
			sum += m.Weights[i] * other.Weights[j]
		}
	}
	return sum
}
