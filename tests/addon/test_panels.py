"""Background Blender draws nothing, so the panels draw into a layout that checks each call."""

from types import SimpleNamespace

import bpy
import pytest

from tests.addon import scenes

_FUNCTIONS = bpy.types.UILayout.bl_rna.functions


class Layout:
    """Refuses what Blender would: unknown arguments, icons, operators, properties and menus."""

    def __init__(self, shown):
        self.shown = shown

    def __getattr__(self, function):
        parameters = _FUNCTIONS[function].parameters

        def call(*values, **options):
            assert options.keys() <= set(parameters.keys())
            if "icon" in options:
                assert options["icon"] in parameters["icon"].enum_items
            self.shown.append(options.get("text"))
            check = getattr(type(self), f"_{function}", None)
            return (check and check(self, *values)) or Layout(self.shown)

        return call

    def _panel(self, name):
        return Layout(self.shown), Layout(self.shown)

    def _prop(self, owner, name, *search):
        assert name in owner.bl_rna.properties

    _prop_search = _prop

    def _operator(self, name):
        module, function = name.split(".")
        self.shown.append(name)
        return Call(getattr(getattr(bpy.ops, module), function).get_rna_type())

    def _menu(self, name):
        getattr(bpy.types, name).draw(SimpleNamespace(layout=self), bpy.context)

    def _template_list(self, name, _, owner, collection, active_owner, active):
        self._prop(active_owner, active)
        kind, items = getattr(bpy.types, name), getattr(owner, collection)
        flags, places = [1] * len(items), []
        if "filter_items" in vars(kind):
            this = SimpleNamespace(bitflag_filter_item=1)
            flags, places = kind.filter_items(this, bpy.context, owner, collection)
        for index in sorted(range(len(items)), key=places.__getitem__ if places else None):
            if flags[index]:
                self.shown.append(f"row {items[index].name}")
                kind.draw_row(None, self, items[index])


class Call:
    def __init__(self, operator):
        vars(self)["operator"] = operator

    def __setattr__(self, name, value):
        assert name in self.operator.properties


@pytest.fixture
def sidebar(addon, client, monkeypatch):
    """Draws every panel, and returns the texts and operators in them."""
    monkeypatch.setattr(addon.catalogue, "request", lambda: None)
    area = next(area for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    panels = [getattr(bpy.types, name) for name in dir(bpy.types) if "SHAPEKIN_PT_" in name]

    def draw():
        shown = []
        with bpy.context.temp_override(area=area):
            for panel in panels:
                if "poll" not in vars(panel) or panel.poll(bpy.context):
                    panel.draw(SimpleNamespace(layout=Layout(shown)), bpy.context)
        return [each for each in shown if each]

    return draw


def test_an_empty_file_offers_the_first_steps(sidebar):
    shown = sidebar()
    assert {"shapekin.segment", "shapekin.learn", "shapekin.teach"} <= set(shown)
    assert "shapekin.suggest" not in shown


def test_results_parts_examples_and_a_question_are_shown(addon, sidebar, learnt, models):
    chairs = [scenes.add(model) for model in models["chair"][16:19]]
    chairs[0].data.materials.append(bpy.data.materials.new("Oak"))
    addon.colours.add_part(bpy.context.scene, "wheel")
    scenes.select(*chairs)
    bpy.ops.shapekin.list_libraries()
    bpy.ops.shapekin.segment()
    bpy.ops.shapekin.find_names(origin="MATERIALS")
    bpy.ops.shapekin.make_materials()
    shown = sidebar()
    assert {"shapekin.suggest", "Examples (5)", "row Oak", "Replace Materials"} <= set(shown)
    assert "row seat" in shown and "row wheel" not in shown
    listed = [bpy.data.objects[row[4:]] for row in shown if row.startswith("row chair")]
    order = [
        (each["fit"] >= 0.5, each["confidence"]) for each in (o["shapekin_result"] for o in listed)
    ]
    assert len(order) == 3 and order == sorted(order)


def test_a_match_shows_its_candidates_and_the_library_its_added_assets(sidebar, models):
    scenes.select(*(scenes.add(model) for model in models["mug"][:2]))
    bpy.ops.shapekin.add_assets(library="Shown")
    scenes.select(scenes.add(models["mug"][2]))
    bpy.ops.shapekin.match()
    shown = sidebar()
    bpy.ops.shapekin.delete_library()
    assert {"Match Again", "Fit", "Added Assets (2)"} <= set(shown)
    assert shown.count("shapekin.choose_match") == 2


def test_part_colours_switch_on_and_back(addon):
    area = next(area for area in bpy.data.screens["Layout"].areas if area.type == "VIEW_3D")
    shading = area.spaces[0].shading
    shading.color_type = "TEXTURE"
    scenes.select(grid := scenes.add_grid())
    colours = grid.data.color_attributes
    colours.new("Paint", "BYTE_COLOR", "POINT")
    bpy.ops.shapekin.assign_part(part="all")
    for expected in (("VERTEX", "shapekin_colour"), ("TEXTURE", "Paint")):
        with bpy.context.temp_override(area=area):
            bpy.ops.shapekin.toggle_colours()
        assert (shading.color_type, colours.active_color_name) == expected
