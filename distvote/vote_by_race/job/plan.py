"""The units of a vote-by-race job: state groups, chains in rounds, and blocks of draws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import xarray as xr

from distvote.inference.convergence import Convergence, worst
from distvote.inference.formulas import design_matrix
from distvote.runner.plan import Compute, Group, Outcome, Plan, Unit
from distvote.vote_by_race.job import units
from distvote.vote_by_race.job.findings import describe_targets
from distvote.vote_by_race.job.inputs import VoteData
from distvote.vote_by_race.job.inputs.survey import modelled
from distvote.vote_by_race.job.models import build_model, district_table
from distvote.vote_by_race.job.spec import VoteByRaceSpec
from distvote.vote_by_race.methods import calibration, fitting
from distvote.vote_by_race.methods.constraints import group_variable
from distvote.vote_by_race.methods.model import VoteModel
from distvote.vote_by_race.methods.simple import simple_estimates
from distvote.vote_by_race.methods.synthesis import check_step_names, order_margins

_BLOCKS_PER_CHAIN = 4  # At most, since each block reads its whole chain.


@dataclass(frozen=True)
class Question:
    """One modelled question of the survey."""

    prefix: str
    model: VoteModel
    constraints: Unit
    rounds: Sequence[list[Unit]]
    """Each round's chains."""


def plan_job(spec: VoteByRaceSpec, data: VoteData) -> Plan:
    places = _places(data)
    population = _population(spec, data, places)
    questions = [_question(spec, data, population, "outcome")]
    if spec.reference and not spec.model.prior_only:
        calibration.check_enough_to_carry(len(data.districts))
        questions.append(_question(spec, data, population, "reference"))

    def steps(compute: Compute) -> Outcome:
        prepared = compute([q.constraints for q in questions], "Building the population")
        known = prepared[0]["constraints"]
        for index in range(len(questions[0].rounds)):
            label = f"Sampling on (round {index + 1})" if index else "Sampling"
            compute([chain for q in questions for chain in q.rounds[index]], label)
            carry = _carry(questions, index) if questions[1:] else None
            blocks = list(_blocks(spec, questions[0], index, carry))
            calibrated = compute(blocks, "Calibrating")
            names = calibrated[0].read("estimates", ())["calibration"].to_numpy().tolist()
            checks = [
                Unit(
                    f"diagnostics of {name}",
                    units.diagnose_shares,
                    {"blocks": blocks, "known": questions[0].constraints, "name": name},
                )
                for name in names
            ]
            found = compute([*checks, carry] if carry else checks, "Checking convergence")
            convergence = worst(Convergence(**saved["convergence"].attrs) for saved in found)
            if convergence.converged:
                break
        voters = calibration.group_voters(known)
        groups = [
            *_fit_groups(questions, index, places),
            Group("prior_predictive", [_prior(spec, questions[0])], frame=places),
            Group("population", [population], frame=places),
            Group("constant_data", frame=_constant_data(questions[0].model, known)),
            Group(
                "shifts",
                blocks,
                ("chain", "draw"),
                calibration.stated_targets(known).assign_coords(places.coords),
            ),
            Group("estimates", blocks, ("chain", "draw"), xr.Dataset({"voters": voters})),
            Group(
                "simple",
                frame=_simple(spec, data, group_variable(voters)).assign_coords(places.coords),
            ),
        ]
        notes = []
        if carry:
            slope = found[-1].read("carried", ()).attrs["slope"]
            notes.append(f"The reference's shifts carry over with a slope of {slope:.2f}.")
        if "target" in known.dims:
            shifts = [
                saved.read("shifts", ["remainder", "target_used", "target_shift", "redraws"])
                for saved in calibrated
            ]
            notes += describe_targets(known, shifts, data.target_names)
        return Outcome(groups, {"vote model": convergence}, notes)

    return Plan([chain for question in questions for chain in question.rounds[0]], steps)


def _places(data: VoteData) -> xr.Dataset:
    """The districts, with their areas as coordinates."""
    areas = {name: ("district", labels.to_numpy(object)) for name, labels in data.districts.items()}
    return xr.Dataset(coords={"district": list(data.districts.index), **areas})


def _population(spec: VoteByRaceSpec, data: VoteData, places: xr.Dataset) -> Unit:
    formulas, tolerances = spec.population.formulas, spec.population.tolerances
    check_step_names([*formulas, *tolerances], order_margins(data.joint, data.margins))
    survey = data.survey[["district", *data.cells, "voted"]]
    for formula in formulas.values():
        design_matrix(formula, survey[list(data.cells)].iloc[:1])
    groups = []
    for name, members in data.groups.groupby(data.groups).groups.items():
        own = {"district": list(members)}
        inputs = {
            "survey": survey[survey["district"].isin(members)]
            .drop(columns="district")
            .reset_index(drop=True),
            "joint": data.joint.sel(own),
            "margins": [margin.sel(own) for margin in data.margins],
            "turnout": None if data.turnout is None else data.turnout.sel(own),
            "citizens": None if data.citizens is None else data.citizens.sel(own),
            "formulas": formulas,
            "tolerances": tolerances,
            "with_turnout": data.turnout is not None or bool(survey["voted"].notna().any()),
        }
        groups.append(Unit(f"population of {name}", units.synthesize_group, inputs))
    knows_turnout = data.turnout is not None or not spec.survey.all_voters
    inputs = {"groups": groups, "places": places, "knows_turnout": knows_turnout}
    return Unit("population", units.join_population, inputs)


def _question(spec: VoteByRaceSpec, data: VoteData, population: Unit, answer: str) -> Question:
    model = build_model(spec, data, answer)
    prefix = "" if answer == "outcome" else f"{answer}_"
    if spec.model.prior_only:
        known = units.Known(model.cell_design, spec.universe)
    elif answer == "outcome":
        known = units.Known(
            model.cell_design, spec.universe, data.returns, data.targets, data.target_names
        )
    else:
        known = units.Known(model.cell_design, "voters", data.reference_returns)
    constraints = Unit(
        f"{answer} constraints",
        units.prepare_constraints,
        {"population": population, "known": known},
    )
    sampling = spec.sampling.settings()
    shared = {"model": model, "engine": sampling.engine, "prefix": prefix}
    rounds: list[list[Unit]] = []
    for this_round in fitting.rounds(sampling):
        rounds.append(
            [
                Unit(
                    f"{answer} chain {chain}, round {this_round.index + 1}",
                    units.sample_round,
                    shared
                    | {
                        "this_round": this_round,
                        "chain": chain,
                        "earlier": rounds[-1][chain] if rounds else None,
                    },
                    job_seed=spec.seed,
                )
                for chain in range(sampling.chains)
            ]
        )
    return Question(prefix, model, constraints, rounds)


def _prior(spec: VoteByRaceSpec, question: Question) -> Unit:
    draws = spec.sampling.chains * next(fitting.rounds(spec.sampling.settings())).draws
    inputs = {"model": question.model, "known": question.constraints, "draws": draws}
    return Unit("prior predictive check", units.simulate_prior, inputs, job_seed=spec.seed)


def _carry(questions: Sequence[Question], index: int) -> Unit:
    inputs: dict[str, object] = {}
    for question in questions:
        inputs[f"{question.prefix}chains"] = question.rounds[index]
        inputs[f"{question.prefix}known"] = question.constraints
    return Unit("the reference's shifts", units.carry_reference, inputs)


def _blocks(
    spec: VoteByRaceSpec, question: Question, index: int, carry: Unit | None
) -> Iterator[Unit]:
    draws = next(fitting.rounds(spec.sampling.settings())).draws
    size = max(calibration.BLOCK, -(-draws // _BLOCKS_PER_CHAIN))
    shared = {"known": question.constraints, "carry": carry, "target_seed": spec.seed}
    for number, chain in enumerate(question.rounds[index]):
        for start in range(0, draws, size):
            inputs = shared | {"chain": chain, "draws": (start, start + size)}
            yield Unit(
                f"calibration of chain {number} from draw {start}", units.calibrate_block, inputs
            )


def _fit_groups(questions: Sequence[Question], index: int, places: xr.Dataset) -> Iterator[Group]:
    for question in questions:
        chains, frame = question.rounds[index], places.assign_attrs(formula=question.model.formula)
        yield Group(f"{question.prefix}posterior", chains, ("chain",), frame)
        yield Group(f"{question.prefix}sample_stats", chains, ("chain",))


def _constant_data(model: VoteModel, known: xr.Dataset) -> xr.Dataset:
    unstated = known.drop_vars(["target_given", "target_se", "target"], errors="ignore")
    return unstated.drop_attrs().assign(respondents=model.respondents)


def _simple(spec: VoteByRaceSpec, data: VoteData, group: str) -> xr.Dataset:
    respondents = modelled(data.survey, "outcome", spec.universe)
    covariates = district_table(data)
    return simple_estimates(respondents, covariates, data.cells[group], by=group, weight="weight")
