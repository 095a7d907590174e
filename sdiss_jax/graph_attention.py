"""Multi-head graph attention with the edge-type GLU: equations 1 to 4."""

import flax.linen as nn
import jax
import jax.numpy as jnp
import jraph
from jaxtyping import Array, Bool, Float, Int

from simplax.layers.attention import MASKED
from simplax.layers.dropout import Dropout
from simplax.models.explanation import SOWN

LEAKY_SLOPE = 0.01
_SENTENCE_NODES = 512


class GraphAttention(nn.Module):
    """Each receiver gathers from its senders. Heads have their own projections and share the rest.

    Attributes:
        edge_types: How many types of edge there are.
        edge_dropout: On the table of types, so a step's edges of one type share one mask.
    """

    heads: int
    head_size: int
    edge_types: int
    edge_dropout: float = 0.0
    training: bool = False

    @nn.compact
    def __call__(
        self, states: Float[Array, "*batch nodes model"], graph: jraph.GraphsTuple
    ) -> Float[Array, "*batch nodes model"]:
        """Equation 4, around equations 1 to 3. `as_rows` says which graphs it takes.

        It sows the weights of equation 2 as "edge_attention", [batch, edges, heads].
        """
        shape = states.shape
        states, graph = as_rows(states, graph)
        batch, count, width = states.shape
        size = self.head_size
        nodes = nn.Dense(self.heads * size, use_bias=False, name="heads")(states)  # g W_h
        nodes = nodes.reshape(batch, count, self.heads, size)

        types = self.param("edge_types", nn.initializers.normal(1.0), (self.edge_types, size))
        types = Dropout(self.edge_dropout, self.training)(types)
        # [v ‖ e] W is v W₁ + e W₂, so multiply once a node and once a type, and then gather.
        node_terms = nn.Dense(2 * size, use_bias=False, name="glu_node")(nodes)
        type_terms = nn.Dense(2 * size, name="glu_type")(types)

        # Likewise aᵀ[W_a u ‖ W_a v] is u · (W_a a₁) + v · (W_a a₂).
        shared = self.param("attention_matrix", nn.initializers.lecun_normal(), (size, size))
        probes = shared @ self.param("attention_vector", nn.initializers.lecun_normal(), (size, 2))

        def attend(
            nodes: Array, node_terms: Array, graph: jraph.GraphsTuple
        ) -> tuple[Array, Array]:
            relations = edge_glu(node_terms[graph.senders] + type_terms[graph.edges][:, None])
            scores = (nodes @ probes[:, 0])[graph.receivers] + relations @ probes[:, 1]
            scores = nn.leaky_relu(scores, LEAKY_SLOPE)
            real = jnp.arange(len(scores)) < graph.n_edge
            return aggregate(relations, scores, graph.receivers, real, count)

        gathered, weights = jax.vmap(attend)(nodes, node_terms, graph)
        self.sow(SOWN, "edge_attention", weights)
        output = nn.Dense(width, use_bias=False, name="output")
        return output(gathered.reshape(batch, count, -1)).reshape(shape)


def as_rows(states: Array, graph: jraph.GraphsTuple) -> tuple[Array, jraph.GraphsTuple]:
    """Puts an ordinary graph in the layout of `pad_graphs`, which has a row for each sentence.

    Args:
        states: [nodes, model] for an ordinary `GraphsTuple`, which `jraph.batch` and
            `jraph.pad_with_graphs` may have made. Or [batch, nodes, model], for one in rows.
        graph: Its `edges` are each edge's type. A head receives from its tail.

    Raises:
        ValueError: The edges are not types, or the graph and the states differ in layout.
    """
    if states.ndim != jnp.ndim(graph.senders) + 1:
        raise ValueError(
            f"states of shape {states.shape} do not fit senders of shape {jnp.shape(graph.senders)}"
        )
    if states.ndim == 3:
        return states, graph
    types, count = graph.edges, jnp.size(graph.senders)
    if (
        not hasattr(types, "dtype")
        or not jnp.issubdtype(types.dtype, jnp.integer)
        or types.size != count
    ):
        raise ValueError(
            "graph.edges must be an array with one whole number for each edge: its type"
        )
    # jraph's padding edges touch only its padding nodes, so all the edges may count as real.
    edges, senders, receivers = (
        jnp.reshape(one, (1, count)) for one in (types, graph.senders, graph.receivers)
    )
    sizes = jnp.array([[len(states)]]), jnp.array([[count]])
    return states[None], jraph.GraphsTuple(None, edges, receivers, senders, None, *sizes)


def edge_glu(terms: Float[Array, "edges heads 2*size"]) -> Float[Array, "edges heads size"]:
    """Equation 1. The two halves of `terms` are v_agg and the gate's logit."""
    value, gate = jnp.split(terms, 2, axis=-1)
    return nn.sigmoid(gate) * value


def aggregate(
    relations: Float[Array, "edges heads size"],
    scores: Float[Array, "edges heads"],
    receivers: Int[Array, " edges"],
    real: Bool[Array, " edges"],
    nodes: int,
) -> tuple[Float[Array, "nodes heads size"], Float[Array, "edges heads"]]:
    """Equations 2 and 3: a softmax over the edges that reach each node weighs their relations.

    Returns what each node gathers, and the weights.
    """
    scores = jnp.where(real[:, None], scores.astype(jnp.float32), MASKED)
    highest = _highest_by_node(jax.lax.stop_gradient(scores), receivers, nodes)
    shares = jnp.exp(scores - highest[receivers])[..., None]
    # One scatter sums both the weighted relations and the softmax's divisor.
    terms = jnp.concatenate([shares * relations, shares], axis=-1)
    sums = jraph.segment_sum(terms, receivers, num_segments=nodes)
    totals = jnp.maximum(sums[..., -1:], 0.5)  # It is 1 or more, unless no edge reaches the node.
    gathered, weights = sums[..., :-1] / totals, (shares / totals[receivers])[..., 0]
    return gathered.astype(relations.dtype), weights


def _highest_by_node(scores: Array, receivers: Array, nodes: int) -> Float[Array, "nodes heads"]:
    """In a sentence's graph, comparing every node with every edge is faster than a scatter."""
    if nodes > _SENTENCE_NODES:
        return jraph.segment_max(scores, receivers, num_segments=nodes)
    reaches = jnp.arange(nodes)[:, None] == receivers
    return jnp.where(reaches[:, None], scores.T, MASKED).max(axis=-1)
