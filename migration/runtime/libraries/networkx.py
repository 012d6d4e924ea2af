"""What NetworkX removed."""


def _connected_component_subgraphs(G, copy=True):
    """Yield each connected part of a graph, as NetworkX did."""
    import networkx as nx

    for nodes in nx.connected_components(G):
        yield G.subgraph(nodes).copy() if copy else G.subgraph(nodes)
