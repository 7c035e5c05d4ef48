"""From a chain to a graph. The templates hold the MLIR; this module passes the values on."""

from reducecheck.generate import extents
from reducecheck.generate.chain import Chain, Lead, Link
from reducecheck.generate.frontends import FRONTENDS
from reducecheck.generate.graph import Graph
from reducecheck.generate.operator_inputs import constant_values
from reducecheck.generate.render import Operand, macros, render
from reducecheck.steps.base import Value
from reducecheck.steps.rows import RowReduction


def graph_of(chain: Chain, placement: str, reference: bool = False) -> Graph:
    """Spell a chain in its front end or, as the oracle's `reference`, in plain linalg."""
    return _Emitter(chain, placement, reference).graph()


class _Emitter:
    def __init__(self, chain: Chain, placement: str, reference: bool) -> None:
        self.chain, self.step, self.placement = chain, chain.step, placement
        self.reference = reference
        self.frontend = FRONTENDS["linalg" if reference else chain.step.frontend]
        # The macros with which a front end spells producers and consumers.
        in_linalg = self.frontend.name == "linalg"
        self.front = None if in_linalg else macros(f"{self.frontend.name}/neighbours")
        self.body: list[str] = []
        self.known: set[str] = set()  # the dynamic extents that have been defined

    def text(self, template: str, /, **variables: object) -> str:
        shared = {"a": self.step, "front": self.front, "reference": self.reference}
        return render(template, **shared, **variables)

    def emit(self, template: str, /, **variables: object) -> None:
        self.body.append(self.text(template, **variables))

    def graph(self) -> Graph:
        chain = self.chain
        read = {} if self.front else extents.read_from(chain.arguments)
        derived = [] if self.front else extents.derived_in(self.step.blueprint)
        self.known |= read.keys()
        # Derived extents follow the producers only if one of those changes a dynamic extent.
        early = all(size.name in read for size in chain.leads[0].input.value.dynamic)
        self.body += [*read.values(), *derived * early]
        operand, *_ = map(self.produce, chain.leads)
        self.body += derived * (not early)
        # With no producer to do it, the last elementwise op writes over the input.
        over = operand.value if self.placement == "inplace" and not chain.leads[0].links else None
        results = self.reduce(operand, over)
        if consumer := chain.consumer:
            self.emit(
                f"consumers/{consumer.template}",
                c=consumer, operand=operand, results=results, returned=chain.returned, over=over,
            )  # fmt: skip
        if isinstance(self.step, RowReduction):
            self.body = [extents.with_short_names("\n".join(self.body), chain)]
        frontend, opset = self.frontend.name, self.step.opset
        return Graph(chain.arguments, self.body, chain.returned, frontend, opset)

    def produce(self, lead: Lead) -> Operand:
        """Emit the producers of one input, but for those that go into the reduction's own body."""
        if lead.input.constant:
            constant = self.front.constant if self.front else macros("linalg/macros").table
            self.body += map(constant, lead.arguments, constant_values(lead, self.step))
        placement = self.placement if lead.input.producers == "pre" else "separate"
        operand = Operand.stored(lead.arguments[0])
        for index, link in enumerate(lead.links):
            made, last = self.link(link), link is lead.links[-1]
            if placement == "fused":
                operand = operand.then(made, index) if index else made
            elif placement == "body" and last:
                operand = made
            else:
                if link.producer.inline and not self.front:
                    in_place = placement == "inplace" and last
                    self.emit("producers/separate", x=made, p=link.producer, in_place=in_place)
                else:
                    self.body.append(made.body)
                operand = Operand.stored(made.value)
        return operand

    def link(self, link: Link) -> Operand:
        producer, x, y = link.producer, link.sources[0], link.site.result
        new = {size.name for size in y.dynamic} - self.known
        self.known |= new
        body = self.text(
            f"producers/{producer.template}",
            p=producer, site=link.site, x=x, sources=link.sources, y=y, t=y.dtype, new_extents=new,
            function=self.frontend.functions.get(producer.function),
        )  # fmt: skip
        return Operand(y, x, producer.order(x.rank), body)

    def reduce(self, operand: Operand, over: Value | None) -> list[Value]:
        """Emit the reduction. A reference then leaves open what its front end leaves open."""
        step, consumer, blueprint = self.step, self.chain.consumer, self.step.blueprint
        results = list(blueprint.results)
        if consumer and consumer.takes_the_name:
            results[0] = results[0].called("%raw0")
        is_exact = step.frontend == "linalg" and step.nan != "open"
        opens = self.reference and not (consumer and is_exact)
        name = "%plain" if consumer else "%raw"
        unopened = [result.squeezed.called(f"{name}{i}") for i, result in enumerate(results)]
        inputs = {given.value.name[1:]: given.value for given in blueprint.inputs}
        self.emit(
            step.meaning if self.reference else step.template,
            **{"bias": None, "scale": None, "start": None, "mask": None, **inputs},
            **blueprint.facts,
            op=step.op, callee="generic" if self.reference else step.callee,
            operand=operand, over=over, results=unopened if opens else results,
        )  # fmt: skip
        if opens:
            self.emit("linalg/openings", made=unopened, results=results)
        return results
